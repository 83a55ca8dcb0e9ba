#include "analyse/info.h"

#include "cli/command.h"

static int run(invocation *call)
{
    call->out.csv_table = "threads";
    open_operands(call);
    describe_trace(&call->out, &call->filter, call->workers);
    return 0;
}

const command info_command = {
    .name = "info",
    .operands = "[FILE...]",
    .summary = "Show a trace's clock, processes, threads and losses",
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
