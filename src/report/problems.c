#include "report/problems.h"

#include "base/memory.h"
#include "base/units.h"
#include "report/common.h"

enum { STRAY_END, FORGOTTEN_END, NEVER_ENDED, ENDED_ELSEWHERE, STRAY_SCOPE, MAX_TOLD = 10 };

static const struct {
    const char *key, *text;
} kinds[] = {
    {"stray_end", "WISP_END has no begin to end"},
    {"forgotten_end", "has no WISP_END before the scope around it ends"},
    {"never_ended", "was open when its thread ended: it, or a span in it, may lack a WISP_END"},
    {"ended_elsewhere", "did not end on the thread or fiber where it began, so its time is wrong"},
    {"stray_scope", "A scope ended on another thread or fiber than it began on. Across co_await, "
                    "use Wisp's coroutine.h"},
};

typedef struct problem {
    uint32_t kind, site;
    uint64_t count;
} problem;

static void note(problems *found, problem more)
{
    uint32_t *number = wispi_map_at(&found->numbers, wispi_key(more.kind, more.site));
    *number = *number ? *number : (uint32_t)found->numbers.count;
    problem *row = item_at(&found->rows, sizeof *row, *number - 1);
    more.count += row->count;
    *row = more;
}

void problems_add(problems *found, const wispi_trace *trace, const wispi_event *event)
{
    const wispi_track_info *track = wispi_track_at(trace, event->track);
    uint32_t flags = wispi_site_at(trace, event->site)->flags;
    if (event->kind == WISPI_STRAY_END) {
        wispi_bytes values = event->values;
        bool is_scope = wispi_take_integer(&values) == WISPI_STRAY_SCOPE;
        note(found, (problem){is_scope ? STRAY_SCOPE : STRAY_END, event->site, 1});
        return;
    }
    if (flags & WISPI_SITE_SCOPED) {
        bool is_left =
            event->span->flags & WISPI_SPAN_OPEN && (track->has_ended || track->is_fiber);
        if ((is_left || event->span->flags & (WISPI_SPAN_FORGOTTEN | WISPI_SPAN_UNWOUND)) &&
            !(flags & (WISPI_SITE_FUNCTION | WISPI_SITE_PROBE)))
            note(found, (problem){ENDED_ELSEWHERE, event->site, 1});
        return;
    }
    if (event->span->flags & WISPI_SPAN_FORGOTTEN)
        note(found, (problem){FORGOTTEN_END, event->site, 1});
    else if (event->span->flags & WISPI_SPAN_OPEN && !(event->span->flags & WISPI_SPAN_STOPPED) &&
             track->has_ended)
        note(found, (problem){NEVER_ENDED, event->site, 1});
}

static void free_problems(problems *found)
{
    wispi_array_free(&found->rows);
    wispi_map_free(&found->numbers);
}

void problems_gather(problems *into, problems *from)
{
    EACH (problem, row, from->rows)
        note(into, *row);
    free_problems(from);
}

static int by_kind_and_site(const void *first, const void *second)
{
    const problem *a = first, *b = second;
    return COMPARE(wispi_key(a->kind, a->site), wispi_key(b->kind, b->site));
}

static bool has_name(const problem *row)
{
    return row->kind != STRAY_END && row->kind != STRAY_SCOPE;
}

static void tell(output *out, const wispi_trace *trace, const problem *row)
{
    const wispi_site_info *site = wispi_site_at(trace, row->site);
    wispi_string file = wispi_trace_string(trace, site->file);
    wispi_string name = wispi_trace_string(trace, site->name);
    char bytes[1024];
    wispi_builder sentence = wispi_build(bytes, sizeof bytes);
    if (file.size)
        add_formatted(&sentence, "%.*s:%u: ", (int)WISPI_MIN(file.size, 400), file.bytes,
                      site->line);
    if (has_name(row))
        add_formatted(&sentence, "\"%.*s\" ", (int)WISPI_MIN(name.size, 200), name.bytes);
    wispi_add(&sentence, kinds[row->kind].text);
    if (row->count > 1) {
        wispi_add(&sentence, " (");
        add_count(&sentence, row->count);
        wispi_add(&sentence, " times)");
    }
    put_sentence(out, out->format == AS_CSV, wispi_built(&sentence));
}

void put_problems(output *out, const wispi_trace *trace, problems *found)
{
    static const column columns[] = {
        {.key = "kind"}, {.key = "name"}, {.key = "file"}, {.key = "line"}, {.key = "count"}};
    sort_items(&found->rows, sizeof(problem), by_kind_and_site);
    /* A longjmp or an exit also keeps a scope from its end. That is no mistake, and no end strays.
     */
    while (found->rows.count &&
           WISPI_AT(problem, found->rows, found->rows.count - 1)->kind == ENDED_ELSEWHERE)
        found->rows.count--;
    for (size_t i = 0; i < WISPI_MIN(found->rows.count, MAX_TOLD); i++)
        tell(out, trace, WISPI_AT(problem, found->rows, i));
    if (found->rows.count > MAX_TOLD)
        put_sentence(out, false, wispi_c_string("--json lists more places like these."));
    if (out->format == AS_JSON) {
        begin_table(out, "problems", columns, WISPI_COUNT(columns));
        EACH (problem, row, found->rows) {
            const wispi_site_info *site = wispi_site_at(trace, row->site);
            put_row(out, (cell[]){WORDS_CELL(kinds[row->kind].key),
                                  has_name(row) ? string_cell(trace, site->name) : NO_CELL,
                                  string_cell(trace, site->file), line_cell(site),
                                  COUNT_CELL(row->count)});
        }
        end_table(out);
    }
    free_problems(found);
}
