#include "report/heap.h"

#include "base/memory.h"
#include "base/message.h"
#include "cli/command.h"

#include <unistd.h>

enum { BY, SORT, TOP, POOL, LIVE_AT, SHORT, ALL, SUPPRESS, SUPPRESSIONS, FAIL_ON_LEAK };
enum { ROWS_ON_A_TERMINAL = 20, STACKS_ON_A_TERMINAL = 5, SHORT_NS = 10000, EXIT_LEAKED = 1 };

static void gather_suppressions(const invocation *call, suppressions *list)
{
    EACH (given_option, given, call->given) {
        if (given->option == SUPPRESSIONS)
            read_suppressions(list, given->value);
        else if (given->option == SUPPRESS && !add_suppression(list, wispi_c_string(given->value)))
            reject_value("suppress", given->value, "name a function, a file or a library");
    }
}

static int run(invocation *call)
{
    static const char *const groupings[] = {"site", "stack", "thread", "span",
                                            "size", "pool",  NULL};
    static const char *const orders[] = {"leaked", "peak",    "allocations", "bytes",
                                         "short",  "largest", "name",        NULL};
    const char *const *given = call->values;
    bool is_watched = call->out.format == AS_TEXT && isatty(STDOUT_FILENO);
    heap_grouping by = (heap_grouping)choice_option(call, BY, groupings);
    size_t fitting = by == HEAP_BY_STACK ? STACKS_ON_A_TERMINAL : ROWS_ON_A_TERMINAL;
    int64_t live_at = duration_option(call, LIVE_AT);
    suppressions accepted = {0};
    heap_request request = {
        .filter = &call->filter,
        .pool = given[POOL],
        .by = by,
        .order = by == HEAP_BY_SIZE && !given[SORT] ? HEAP_SORT_NAME
                                                    : (heap_order)choice_option(call, SORT, orders),
        .top = count_option(call, TOP, 0, is_watched && by != HEAP_BY_SIZE ? fitting : 0),
        .short_ns = given[SHORT] ? duration_option(call, SHORT) : SHORT_NS,
        .live_at = given[LIVE_AT] ? WISPI_MIN(live_at, WISPI_END_OF_TIME) : WISPI_END_OF_TIME,
        .counts_runtime = given[ALL],
        .is_gate = given[FAIL_ON_LEAK],
        .accepted = &accepted,
    };
    if (request.live_at < call->filter.range.from)
        fail("--live-at is earlier than --from, so no block could be live");
    gather_suppressions(call, &accepted);
    call->out.csv_table = heap_table_key(by);
    open_operands(call);
    uint64_t leaks = show_heap(&call->out, &request);
    free_suppressions(&accepted);
    return leaks && given[FAIL_ON_LEAK] ? EXIT_LEAKED : 0;
}

const command heap_command = {
    .name = "heap",
    .operands = "[FILE...]",
    .summary = "Show leaks, the peak and who allocates",
    .options = {[BY] = {"by", 0, "GROUPING", "site (default), stack, thread, span, size or pool"},
                [SORT] = {"sort", 0, "COLUMN",
                          "leaked (default), peak, allocations, bytes, short, largest or name"},
                [TOP] = {"top", 'n', "N", "only N rows; 0 for all (default: 20 on a terminal)"},
                [POOL] = {"pool", 0, "PATTERN", "only this pool; the C library's is malloc"},
                [LIVE_AT] = {"live-at", 0, "TIME", "count the blocks live then, not at the end"},
                [SHORT] = {"short", 0, "TIME", "what is short-lived (default: under 10us)"},
                [ALL] = {"all", 0, NULL, "count the C library's own blocks as leaks too"},
                [SUPPRESS] = {"suppress", 0, "PATTERN",
                              "accept leaks under such a function, file or library"},
                [SUPPRESSIONS] = {"suppressions", 0, "FILE", "the same, from leak:PATTERN lines"},
                [FAIL_ON_LEAK] = {"fail-on-leak", 0, NULL, "exit with 1 if a block leaked"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
