#include "cli/command.h"

static int run(invocation *call)
{
    return run_analysis(call, &frames_analysis);
}

const command frames_command = {
    .name = "frames",
    .operands = "[FILE...]",
    .summary = "Show the frames, and why one was slow",
    .options = {{"set", 0, "NAME", "the set of frames (default: frame, or the first)"},
                {"sort", 0, "ORDER", "order, or cost (default on a terminal)"},
                {"top", 'n', "N", "only N frames; 0 for all (default: 10 on a terminal)"},
                {"frame", 0, "N", "explain frame N, or slowest, and list its calls"},
                {"min-percent", 0, "P",
                 "only calls with P% of the time (default: 0.5 on a terminal)"},
                {"min-time", 0, "TIME", "only calls with this much time, such as 5ms"},
                {"depth", 0, "N", "only N levels of calls; 0 for all"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
