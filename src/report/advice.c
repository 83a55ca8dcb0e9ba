#include "report/advice.h"

#include "base/memory.h"
#include "base/units.h"
#include "load/gaps.h"

enum {
    FEWEST_CALLS = 10000,
    TINY = 8, /* In costs of one event. */
    MAX_NAMED = 8,
    LONGEST_NAME = 300
};

static int max_called_first(const void *first, const void *second)
{
    const total_row *a = *(const total_row *const *)first, *b = *(const total_row *const *)second;
    return a->count != b->count ? COMPARE(b->count, a->count) : compare_strings(a->name, b->name);
}

/* As a shell reads it, so that the advice can be pasted whatever the names hold. */
static void add_quoted(wispi_builder *out, wispi_string name)
{
    for (size_t i = 0; i < name.size; i++)
        if (name.bytes[i] == '\'')
            wispi_add(out, "'\\''");
        else
            wispi_add_bytes(out, name.bytes + i, 1);
}

static void tell(output *out, const wispi_array *chosen, uint64_t all_spans, bool is_patched)
{
    char bytes[MAX_NAMED * (4 * LONGEST_NAME + 1) + 64], head[128];
    wispi_builder option = wispi_build(bytes, sizeof bytes),
                  sentence = wispi_build(head, sizeof head);
    uint64_t calls = 0;
    wispi_add(&option, is_patched ? "  wisp record --calls" : "  wisp record");
    EACH (const total_row *, row, *chosen) {
        wispi_add(&option, calls ? "," : " --skip '");
        add_quoted(&option, (*row)->name);
        calls += (*row)->count;
    }
    wispi_add(&option, "'");
    add_formatted(&sentence, "Tiny hot functions make %.0f%% of the spans. To leave them out:",
                  100 * (double)calls / (double)all_spans);
    put_sentence(out, false, wispi_built(&sentence));
    put_sentence(out, false, wispi_built(&option));
}

void put_skip_advice(output *out, const wispi_trace *trace, const totals *sums)
{
    static const column columns[] = {{.key = "name"}, {.key = "count"}};
    wispi_array chosen = {0};
    uint64_t all_spans = 0, event_ns = 0;
    EACH (wispi_process_info, process, trace->processes)
        event_ns = WISPI_MAX(event_ns, (uint64_t)process->event_ns);
    EACH (total_row, row, sums->rows)
        all_spans += row->count;
    EACH (total_row, row, sums->rows)
        if (wispi_site_at(trace, row->site)->flags & WISPI_SITE_FUNCTION &&
            row->count >= WISPI_MAX(all_spans / 100, FEWEST_CALLS) &&
            row->name.size <= LONGEST_NAME && percentile(row, 50) < TINY * event_ns)
            *WISPI_PUSH(const total_row *, chosen) = row;
    sort_items(&chosen, sizeof(const total_row *), max_called_first);
    chosen.count = WISPI_MIN(chosen.count, MAX_NAMED);
    if (out->format == AS_JSON) {
        begin_table(out, "worth_skipping", columns, WISPI_COUNT(columns));
        EACH (const total_row *, row, chosen)
            put_row(out, (cell[]){TEXT_CELL((*row)->name), COUNT_CELL((*row)->count)});
        end_table(out);
    } else if (chosen.count) {
        tell(out, &chosen, all_spans, has_patched_calls(trace));
    }
    wispi_array_free(&chosen);
}
