#include "analyse/report.h"

#include "base/message.h"
#include "cli/command.h"

#include <unistd.h>

enum { BY, SORT, TOP, SLOWEST, EXPLAIN, COUNTERS };
enum { ROWS_ON_A_TERMINAL = 40 };

static int run(invocation *call)
{
    static const char *const groupings[] = {"name", "thread", "site", "arg:KEY", NULL};
    static const char *const orders[] = {"total", "self", "count", "mean", "p50",
                                         "p99",   "max",  "name",  NULL};
    const char *by = call->values[BY], *explained = call->values[EXPLAIN];
    bool by_arg = by && (!strncmp(by, "arg:", 4) || !strncmp(by, "arg=", 4)) && by[4];
    bool is_watched = call->out.format == AS_TEXT && isatty(STDOUT_FILENO);
    size_t slowest = count_option(call, SLOWEST, 1, 0);
    report_request request = {
        .filter = &call->filter,
        .workers = call->workers,
        .by = by_arg ? BY_ARG : (grouping)choice_option(call, BY, groupings),
        .arg_key = by_arg ? by + 4 : "KEY",
        .order = (sort_order)choice_option(call, SORT, orders),
        .top = count_option(call, TOP, 0, is_watched ? ROWS_ON_A_TERMINAL : 0),
        .only_counters = call->values[COUNTERS],
    };
    if ((slowest || explained) &&
        (by || call->values[SORT] || call->values[TOP] || request.only_counters))
        fail("%s lists single spans, so --by, --sort, --top and --counters do not apply",
             explained ? "--explain" : "--slowest");
    call->out.csv_table = explained               ? "causes"
                          : slowest               ? "slowest"
                          : request.only_counters ? "counters"
                                                  : "spans";
    open_operands(call);
    if (explained)
        explain_calls(&call->out, &call->filter, explained, slowest);
    else if (slowest)
        report_slowest(&call->out, &call->filter, call->workers, slowest);
    else
        report_totals(&call->out, &request);
    return 0;
}

const command report_command = {
    .name = "report",
    .operands = "[FILE...]",
    .summary = "Show where the time went",
    .options = {[BY] = {"by", 0, "GROUPING", "name (default), thread, site or arg:KEY"},
                [SORT] = {"sort", 0, "COLUMN",
                          "total (default), self, count, mean, p50, p99, max or name"},
                [TOP] = {"top", 'n', "N", "only N rows; 0 for all (default: 40 on a terminal)"},
                [SLOWEST] = {"slowest", 0, "N", "the N longest spans, one by one"},
                [EXPLAIN] = {"explain", 0, "NAME",
                             "why its slowest calls were slow: 1%, or --slowest N"},
                [COUNTERS] = {"counters", 0, NULL, "only the counters' ranges"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
