#include "base/message.h"
#include "cli/subject.h"
#include "model/spans/focus.h"
#include "report/critical_path.h"

#include <unistd.h>

enum { FRAME, SET, SPAN, TOP, TABLE };
enum { STEPS_ON_A_TERMINAL = 30 };

static int run(invocation *call)
{
    static const char *const tables[] = {"steps", "names", "threads", NULL};
    const char *const *given = call->values;
    bool is_watched = call->out.format == AS_TEXT && isatty(STDOUT_FILENO);
    bool wants_slowest = given[FRAME] && !strcmp(given[FRAME], "slowest");
    uint64_t index = wants_slowest ? 0 : count_option(call, FRAME, 0, 0);
    size_t top = count_option(call, TOP, 0, is_watched ? STEPS_ON_A_TERMINAL : 0);
    if (given[SET] && !given[FRAME])
        fail("--set says where to find a frame, so it needs --frame");
    call->out.csv_table = tables[choice_option(call, TABLE, tables)];
    refuse_within(call);
    open_operands(call);
    if (given[FRAME])
        focus_on_frame(&call->filter, given[SET], wants_slowest ? NULL : &index);
    if (given[SPAN])
        focus_on_span(&call->filter, given[SPAN]);
    show_critical_path(&call->out, &call->filter, top);
    return 0;
}

const command path_command = {
    .name = "path",
    .operands = "[FILE...]",
    .summary = "Show the critical path, and the best possible speed-up",
    .options = {[FRAME] = {"frame", 0, "N", "only during frame N, or slowest"},
                [SET] = {"set", 0, "NAME", "the set of frames (default: frame, or the first)"},
                [SPAN] = {"span", 0, "NAME", "only during the slowest span of this name"},
                [TOP] = {"top", 'n', "N", "only N steps; 0 for all (default: 30 on a terminal)"},
                [TABLE] = {"table", 0, "NAME", "for --csv: steps (default), names or threads"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
