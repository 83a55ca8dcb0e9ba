#include "analyse/callers.h"

#include "base/message.h"
#include "cli/command.h"

static int run(invocation *call)
{
    if (!call->operand_count)
        fail("name a function or span, as in `wisp callers main`");
    const char *pattern = *call->operands++;
    call->operand_count--;
    call->out.csv_table = "functions";
    open_operands(call);
    show_callers(&call->out, &call->filter, call->workers, pattern);
    return 0;
}

const command callers_command = {
    .name = "callers",
    .operands = "NAME [FILE...]",
    .summary = "Show a function's callers and callees",
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
