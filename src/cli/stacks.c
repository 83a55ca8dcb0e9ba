#include "base/memory.h"
#include "base/system.h"
#include "capture/launch/one_look.h"
#include "cli/command.h"
#include "cli/probing.h"
#include "load/open.h"
#include "report/thread_stacks.h"

static int run(invocation *call)
{
    check_sampling("wisp stacks");
    if (call->operand_count != 1)
        fail("name one process by its id, as in `wisp stacks 1234`");
    if (call->out.format == AS_CSV)
        fail("stacks do not fit a table; use --json");
    wispi_trace trace;
    int handle = take_one_look(read_process_id(call->operands[0]), &trace, &call->status);
    fail_on_error(&call->status);
    apply_filter(&call->filter, &trace);
    show_thread_stacks(&call->out, &call->filter);
    close_trace(&trace);
    close_handle(handle);
    return 0;
}

const command stacks_command = {
    .name = "stacks",
    .operands = "PID",
    .summary = "Show what each thread of a running process is doing now",
    .prints_table = true,
    .run = run,
};
