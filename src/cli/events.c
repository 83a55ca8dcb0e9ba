#include "analyse/events.h"

#include "cli/command.h"

#include <unistd.h>

enum { TOP, OVERHEAD };

static int run(invocation *call)
{
    events_request request = {.filter = &call->filter,
                              .top = count_option(call, TOP, 0, 0),
                              .with_overhead = call->values[OVERHEAD],
                              /* Progress would run into rows on a terminal, or into a pager. */
                              .with_progress =
                                  lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0 && !isatty(STDOUT_FILENO)};
    call->out.csv_table = "events";
    open_operands(call);
    list_events(&call->out, &request);
    return 0;
}

const command events_command = {
    .name = "events",
    .operands = "[FILE...]",
    .summary = "List events in time order",
    .options = {[TOP] = {"top", 'n', "N", "only the first N events"},
                [OVERHEAD] = {"overhead", 0, NULL, "also the pauses in which Wisp wrote"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
