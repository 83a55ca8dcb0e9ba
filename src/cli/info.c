#include "report/info.h"

#include "cli/subject.h"

enum { LAST, TABLE };
enum { DEFAULT_LAST = 5 };

static int run(invocation *call)
{
    static const char *const tables[] = {"threads", "open_spans", "last_events", "processes",
                                         "files",   "info",       NULL};
    size_t last = count_option(call, LAST, 0, DEFAULT_LAST);
    call->out.csv_table = tables[choice_option(call, TABLE, tables)];
    refuse_within(call);
    open_operands(call);
    describe_trace(&call->out, &call->filter, call->workers, last);
    return 0;
}

const command info_command = {
    .name = "info",
    .operands = "[FILE...]",
    .summary = "Show a trace's clock, processes, threads and losses",
    .options = {[LAST] = {"last", 0, "N", "events per thread after a crash or hang (default: 5)"},
                [TABLE] = {"table", 0, "NAME", "for --csv: threads, open_spans, last_events, ..."}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
