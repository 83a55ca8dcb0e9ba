#include "cli/subject.h"

static int run(invocation *call)
{
    return run_analysis(call, &report_analysis);
}

const command report_command = {
    .name = "report",
    .operands = "[FILE...]",
    .summary = "Show where the time went",
    .options = {{"by", 0, "GROUPING",
                 "name (default), thread, process, module, site, core or arg:KEY"},
                {"sort", 0, "COLUMN", "total (default), self, count, mean, p50, p99, max or name"},
                {"top", 'n', "N", "only N rows; 0 for all (default: 40 on a terminal)"},
                {"slowest", 0, "N", "the N longest spans, one by one"},
                {"explain", 0, "NAME", "why its slowest calls were slow: 1%, or --slowest N"},
                {"at", 0, "TIME", "explain the call that was open at this time instead"},
                {"counters", 0, NULL, "only the counters' ranges"},
                {"traffic", 0, NULL, "only the messages between MPI's ranks"},
                {"locks", 0, NULL, "only the locks, by time lost"},
                {"blocked", 0, NULL, "where the threads waited, and for what"},
                SAMPLES_OPTION,
                SPANS_OPTION},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
