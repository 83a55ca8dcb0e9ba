#include "report/events.h"

#include "base/message.h"
#include "base/system.h"
#include "cli/subject.h"
#include "load/shrinking.h"
#include "report/follow.h"

#include <unistd.h>

enum { TOP, OVERHEAD, FOLLOW };

static void follow(invocation *call, const events_request *request)
{
    if (call->operand_count > 1)
        fail("--follow takes one trace");
    if (call->filter.tests.count)
        fail(
            "--arg does not work with --follow, which shows a span before its arguments are known");
    const char *path = call->operand_count ? call->operands[0] : "trace.wisp";
    int handle = open_to_read(path);
    uint64_t size = 0;
    kind_of(handle, &size);
    follow_events(&call->out, request, path);
    check_size(path, handle, size, &call->status);
    close_handle(handle);
}

static int run(invocation *call)
{
    events_request request = {.filter = &call->filter,
                              .top = count_option(call, TOP, 0, 0),
                              .with_overhead = call->values[OVERHEAD],
                              /* Progress would run into rows on a terminal, or into a pager. */
                              .with_progress =
                                  lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0 && !isatty(STDOUT_FILENO)};
    refuse_within(call);
    call->out.csv_table = "events";
    if (call->values[FOLLOW]) {
        follow(call, &request);
        return 0;
    }
    open_operands(call);
    require_timeline(call, "a list of events");
    list_events(&call->out, &request);
    return 0;
}

const command events_command = {
    .name = "events",
    .operands = "[FILE...]",
    .summary = "List events in time order",
    .options = {[TOP] = {"top", 'n', "N", "only the first N events"},
                [OVERHEAD] = {"overhead", 0, NULL, "also the pauses in which Wisp wrote"},
                [FOLLOW] = {"follow", 'f', NULL, "go on listing them as they are recorded"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
