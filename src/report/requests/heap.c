#include "report/requests/request.h"

enum { ROWS_ON_A_TERMINAL = 20, STACKS_ON_A_TERMINAL = 5, SHORT_NS = 10000 };

static void read_heap(analysis_request *request, const option_list *options)
{
    static const char *const groupings[] = {"site", "stack", "thread", "span",
                                            "size", "pool",  NULL};
    static const char *const orders[] = {"leaked", "peak",    "allocations", "bytes",
                                         "short",  "largest", "name",        NULL};
    heap_grouping by = (heap_grouping)read_choice(options, "by", groupings);
    size_t fitting = by == HEAP_BY_STACK ? STACKS_ON_A_TERMINAL : ROWS_ON_A_TERMINAL;
    int64_t live_at =
        find_option(options, "live-at") ? read_duration(options, "live-at") : WISPI_END_OF_TIME;
    heap_request groups = {
        .filter = request->filter,
        .pool = find_option(options, "pool"),
        .by = by,
        .order = find_option(options, "sort")     ? (heap_order)read_choice(options, "sort", orders)
                 : find_option(options, "growth") ? HEAP_SORT_GROWTH
                 : by == HEAP_BY_SIZE             ? HEAP_SORT_NAME
                                                  : HEAP_SORT_LEAKED,
        .top =
            read_count(options, "top", 0, request->is_watched && by != HEAP_BY_SIZE ? fitting : 0),
        .short_ns = find_option(options, "short") ? read_duration(options, "short") : SHORT_NS,
        .live_at = WISPI_MIN(live_at, WISPI_END_OF_TIME),
        .counts_runtime = find_option(options, "all"),
        .is_gate = find_option(options, "fail-on-leak"),
        .looks_at_memory = true,
        .wants_only_lost = find_option(options, "unreachable"),
        .wants_growth = find_option(options, "growth"),
    };
    request->heap = (heap_choices){.groups = groups};
    request->csv_table = heap_table_key(by);
    if (groups.wants_only_lost && find_option(options, "live-at"))
        set_error(options->status, "--unreachable is known only at the end, so not with --live-at");
    if (groups.live_at < request->filter->range.from)
        set_error(options->status, "--live-at is earlier than --from, so no block could be live");
}

static void answer_heap(analysis_request *request, output *out, work_status *status)
{
    heap_request groups = request->heap.groups;
    suppressions none = {0};
    groups.accepted = groups.accepted ? groups.accepted : &none;
    request->heap.leaks = show_heap(out, &groups, status);
    free_suppressions(&none);
}

const analysis heap_analysis = {"heap", "by sort top pool live-at unreachable growth", read_heap,
                                answer_heap};
