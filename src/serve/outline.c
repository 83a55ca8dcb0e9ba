/* What a trace is made of: its processes, tracks and rows. */
#include "base/memory.h"
#include "load/facts.h"
#include "load/open.h"
#include "model/sched/lock_waits.h"
#include "report/common.h"
#include "serve/matching.h"

#include <ctype.h>
#include <stdlib.h>

static const char *const kinds[ROW_KIND_COUNT] = {"spans", "marks",  "samples", "states",  "arrows",
                                                  "lost",  "frames", "core",    "counter", "heap"};

static void put_files(output *out, const wispi_trace *trace)
{
    static const column columns[] = {{.key = "path"}, {.key = "bytes"}, {.key = "signal"}};
    begin_table(out, "files", columns, WISPI_COUNT(columns));
    EACH (wispi_source, source, trace->sources)
        put_row(out, (cell[]){WORDS_CELL(file_of(source)->path), BYTES_CELL(size_on_disk(source)),
                              source->has_result && source->result_signal
                                  ? COUNT_CELL(source->result_signal)
                                  : NO_CELL});
    end_table(out);
}

static void put_processes(const api_call *call)
{
    static const column columns[] = {
        {.key = "id"}, {.key = "pid"}, {.key = "name"}, {.key = "command"}, {.key = "file"}};
    const wispi_trace *trace = call->trace;
    output *out = call->out;
    begin_table(out, "processes", columns, WISPI_COUNT(columns));
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        const wispi_process_info *process = wispi_process_at(trace, i);
        if (!process->is_tool)
            put_row(out,
                    (cell[]){process_id_cell(call, i), COUNT_CELL(process->pid),
                             string_cell(trace, process->program),
                             string_cell(trace, process->command), COUNT_CELL(process->source)});
    }
    end_table(out);
}

static const char *kind_of_track(const wispi_trace *trace, const wispi_track_info *track)
{
    if (track->is_thread || track->is_fiber)
        return track->is_thread ? "thread" : "fiber";
    return wispi_is_async_track(trace, (uint32_t)(track - wispi_track_at(trace, 0))) ? "async"
                                                                                     : "custom";
}

/* A run of digits counts as a number, so that "worker 9" comes before "worker 10". */
static int compare_naturally(wispi_string a, wispi_string b)
{
    size_t same = 0;
    while (same < a.size && same < b.size && a.bytes[same] == b.bytes[same])
        same++;
    size_t a_end = same, b_end = same;
    while (a_end < a.size && isdigit((unsigned char)a.bytes[a_end]))
        a_end++;
    while (b_end < b.size && isdigit((unsigned char)b.bytes[b_end]))
        b_end++;
    bool is_in_number =
        (same && isdigit((unsigned char)a.bytes[same - 1])) || (a_end > same && b_end > same);
    return is_in_number && a_end != b_end ? COMPARE(a_end, b_end) : compare_strings(a, b);
}

typedef struct named_track {
    const wispi_track_info *track;
    wispi_string name;
    int group; /* The first thread, other threads, other tracks, and fibers. */
} named_track;

static int in_order_shown(const void *first, const void *second)
{
    const named_track *a = first, *b = second;
    int order = COMPARE(wispi_key(a->track->rank, a->track->process),
                        wispi_key(b->track->rank, b->track->process));
    order = order ? order : COMPARE(a->track->order, b->track->order);
    order = order ? order : COMPARE(a->group, b->group);
    order = order ? order : compare_naturally(a->name, b->name);
    return order ? order : COMPARE(a->track, b->track);
}

wispi_array list_tracks(const wispi_trace *trace)
{
    wispi_array tracks = {0}, numbers = {0};
    EACH (wispi_track_info, track, trace->tracks)
        *WISPI_PUSH(named_track, tracks) = (named_track){
            track, wispi_trace_string(trace, track->name),
            track->is_thread ? track->tid != wispi_process_at(trace, track->process)->pid
                             : 2 + track->is_fiber};
    sort_items(&tracks, sizeof(named_track), in_order_shown);
    EACH (named_track, each, tracks)
        *WISPI_PUSH(uint32_t, numbers) = (uint32_t)(each->track - wispi_track_at(trace, 0));
    wispi_array_free(&tracks);
    return numbers;
}

/* Returns a flag for each track, which is set for those that have the rows in `with`. */
static bool *find_named_tracks(const api_call *call)
{
    bool *is_named = allocate(call->trace->tracks.count, sizeof *is_named);
    for (const char *at = find_parameter(call, "with"); at; at = strchr(at, ',')) {
        const zoom_row *row = row_with_id(call, strtoull(at += *at == ',', NULL, 10));
        if (row && row->kind <= ROW_LOST)
            is_named[row->owner] = true;
    }
    return is_named;
}

/* Lists `fibers` of the fibers, and as many more of those that have the `text`. */
static void put_tracks(const api_call *call, bool *is_listed)
{
    static const column columns[] = {{.key = "id"},     {.key = "process"}, {.key = "kind"},
                                     {.key = "name"},   {.key = "tid"},     {.key = "thread_id"},
                                     {.key = "matches"}};
    const wispi_trace *trace = call->trace;
    uint64_t most =
        find_parameter(call, "fibers") ? number_parameter(call, "fibers", UINT32_MAX) : UINT32_MAX;
    uint64_t fibers = 0, matching = 0, left_out = 0;
    item_matcher matcher = find_parameter(call, "text") ? new_matcher(call) : (item_matcher){0};
    wispi_array tracks = list_tracks(trace);
    begin_table(call->out, "tracks", columns, WISPI_COUNT(columns));
    EACH (uint32_t, each, tracks) {
        uint32_t number = *each;
        const wispi_track_info *track = wispi_track_at(trace, number);
        wispi_string name = wispi_trace_string(trace, track->name);
        bool is_match = matcher.pattern && matches_text(&matcher, name);
        matching += is_match;
        fibers += track->is_fiber;
        is_listed[number] |= !track->is_fiber || fibers <= most || (is_match && matching <= most);
        left_out += !is_listed[number];
        if (is_listed[number])
            put_row(call->out,
                    (cell[]){track_id_cell(call, number), process_id_cell(call, track->process),
                             WORDS_CELL(kind_of_track(trace, track)), TEXT_CELL(name),
                             track->tid ? COUNT_CELL(track->tid) : NO_CELL, COUNT_CELL(number + 1),
                             FLAG_CELL(is_match)});
    }
    end_table(call->out);
    put_fact(call->out, "fibers_left_out", NULL, COUNT_CELL(left_out));
    put_fact(call->out, "matching_tracks", NULL, COUNT_CELL(matching));
    free_matcher(&matcher);
    wispi_array_free(&tracks);
}

static void put_sums(const api_call *call)
{
    static const column columns[] = {
        {.key = "kind"}, {.key = "count"}, {.key = "from_ns"}, {.key = "to_ns"}};
    const zoom_row *row = call->index->rows.items,
                   *end = row ? row + call->index->rows.count : NULL;
    begin_table(call->out, "sums", columns, WISPI_COUNT(columns));
    while (row < end) {
        zoom_row sum = *row;
        while (++row < end && row->kind == sum.kind) {
            sum.count += row->count;
            sum.range = (wispi_range){WISPI_MIN(sum.range.from, row->range.from),
                                      WISPI_MAX(sum.range.to, row->range.to)};
        }
        put_row(call->out, (cell[]){WORDS_CELL(kinds[sum.kind]), COUNT_CELL(sum.count),
                                    TIME_CELL(sum.range.from), TIME_CELL(sum.range.to)});
    }
    end_table(call->out);
}

/* The page gives each of these a colour of its own. */
static void put_first_names(output *out, const wispi_trace *trace)
{
    enum { NAMES = 24 };
    static const column columns[] = {{.key = "name"}};
    begin_table(out, "first_names", columns, WISPI_COUNT(columns));
    for (uint32_t i = 1; i < trace->sites.ends.count && out->rows < NAMES; i++) {
        const wispi_site_info *site = wispi_site_at(trace, i);
        if (site->name && !(site->flags & (WISPI_SITE_WAIT | WISPI_SITE_BY_TEXT)))
            put_row(out, (cell[]){string_cell(trace, site->name)});
    }
    end_table(out);
}

static void put_rows(const api_call *call, const bool *is_listed)
{
    static const column columns[] = {{.key = "id"},      {.key = "kind"},  {.key = "track"},
                                     {.key = "process"}, {.key = "name"},  {.key = "number"},
                                     {.key = "depths"},  {.key = "count"}, {.key = "from_ns"},
                                     {.key = "to_ns"}};
    bool is_timed = has_timeline(call->trace);
    begin_table(call->out, "rows", columns, WISPI_COUNT(columns));
    EACH (zoom_row, row, call->viewed->index.rows) {
        bool has_name = row->kind > ROW_LOST && row->kind != ROW_CORE;
        if (!is_timed || (row->kind <= ROW_LOST && !is_listed[row->owner]))
            continue;
        put_row(
            call->out,
            (cell[]){row_id_cell(call, row), WORDS_CELL(kinds[row->kind]),
                     row->kind <= ROW_LOST ? track_id_cell(call, row->owner) : NO_CELL,
                     has_name ? process_id_cell(call, row->owner) : NO_CELL,
                     has_name ? TEXT_CELL(wispi_trace_string(call->trace, row->detail)) : NO_CELL,
                     has_name ? NO_CELL : COUNT_CELL(row->detail), COUNT_CELL(row->depths),
                     COUNT_CELL(row->count), TIME_CELL(row->range.from), TIME_CELL(row->range.to)});
    }
    end_table(call->out);
}

void answer_outline(api_call *call)
{
    const wispi_fact *event = counted_event(call->trace),
                     *unit = find_fact(call->trace, WISPI_UNIT_FACT);
    const wispi_task *first = call->trace->tasks.items;
    put_fact(call->out, "generation", NULL, COUNT_CELL(call->viewed->generation));
    put_fact(call->out, "live", NULL, FLAG_CELL(call->viewed->is_live));
    put_fact(call->out, "duration_ns", NULL, DURATION_CELL(call->trace->end));
    put_fact(call->out, "index_bytes", NULL, BYTES_CELL(call->viewed->index.size));
    put_fact(call->out, "index_was_cached", NULL, FLAG_CELL(call->viewed->index.was_cached));
    put_losses(call->out, call->trace);
    put_files(call->out, call->trace);
    put_processes(call);
    bool *is_listed = find_named_tracks(call);
    put_tracks(call, is_listed);
    put_rows(call, is_listed);
    free(is_listed);
    put_sums(call);
    put_first_names(call->out, call->trace);
    put_fact(call->out, "has_locks", NULL, FLAG_CELL(has_lock_waits(call->trace)));
    put_fact(call->out, "has_waits", NULL,
             FLAG_CELL(first && !wispi_is_imported(
                                    WISPI_AT(wispi_source, call->trace->sources, first->source))));
    put_fact(call->out, "has_timeline", NULL, FLAG_CELL(has_timeline(call->trace)));
    put_fact(call->out, "event", NULL, string_cell(call->trace, event ? event->text : 0));
    put_fact(call->out, "unit", NULL, string_cell(call->trace, unit ? unit->text : 0));
    put_fact(call->out, "has_ranks", NULL,
             FLAG_CELL(find_fact(call->trace, WISPI_RANK_FACT) != NULL));
    put_fact(call->out, "old", NULL,
             call->settings->old ? WORDS_CELL(file_of(call->settings->old->sources.items)->path)
                                 : NO_CELL);
}
