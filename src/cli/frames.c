#include "report/frames.h"

#include "base/message.h"
#include "cli/subject.h"

#include <unistd.h>

enum { SET, SORT, TOP, FRAME, MIN_PERCENT, MIN_TIME, DEPTH };
enum { FRAMES_ON_A_TERMINAL = 10 };
#define PERCENT_ON_A_TERMINAL 0.5

static int run(invocation *call)
{
    static const char *const orders[] = {"order", "cost", NULL};
    const char *const *given = call->values;
    bool is_watched = call->out.format == AS_TEXT && isatty(STDOUT_FILENO);
    bool is_glance = is_watched && !given[SORT];
    bool wants_slowest = given[FRAME] && !strcmp(given[FRAME], "slowest");
    frames_request request = {
        .filter = &call->filter,
        .set = given[SET],
        .by_cost = is_glance || choice_option(call, SORT, orders),
        .explains_slowest = is_glance,
        .top = count_option(call, TOP, 0, is_glance ? FRAMES_ON_A_TERMINAL : 0),
        .wants_slowest = wants_slowest,
        .index = wants_slowest ? 0 : count_option(call, FRAME, 0, 0),
        .limits.percent = percent_option(
            call, MIN_PERCENT, is_watched && !given[MIN_TIME] ? PERCENT_ON_A_TERMINAL : 0),
        .limits.ns = duration_option(call, MIN_TIME),
        .limits.levels = count_option(call, DEPTH, 0, 0),
    };
    if (given[FRAME] && (given[SORT] || given[TOP]))
        fail("--frame shows one frame, so --sort and --top do not apply");
    if (!given[FRAME] && (given[MIN_PERCENT] || given[MIN_TIME] || given[DEPTH]))
        fail("--min-percent, --min-time and --depth cut one frame's calls, so they need --frame");
    call->out.csv_table = given[FRAME] ? "causes" : "frames";
    refuse_within(call);
    open_operands(call);
    if (given[FRAME])
        show_one_frame(&call->out, &request);
    else
        show_frames(&call->out, &request);
    return 0;
}

const command frames_command = {
    .name = "frames",
    .operands = "[FILE...]",
    .summary = "Show the frames, and why one was slow",
    .options = {[SET] = {"set", 0, "NAME", "the set of frames (default: frame, or the first)"},
                [SORT] = {"sort", 0, "ORDER", "order, or cost (default on a terminal)"},
                [TOP] = {"top", 'n', "N", "only N frames; 0 for all (default: 10 on a terminal)"},
                [FRAME] = {"frame", 0, "N", "explain frame N, or slowest, and list its calls"},
                [MIN_PERCENT] = {"min-percent", 0, "P",
                                 "only calls with P% of the time (default: 0.5 on a terminal)"},
                [MIN_TIME] = {"min-time", 0, "TIME", "only calls with this much time, such as 5ms"},
                [DEPTH] = {"depth", 0, "N", "only N levels of calls; 0 for all"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
