#include "cli/command.h"

static int run(invocation *call)
{
    return run_analysis(call, &path_analysis);
}

const command path_command = {
    .name = "path",
    .operands = "[FILE...]",
    .summary = "Show the critical path, and the best possible speed-up",
    .options = {{"frame", 0, "N", "only during frame N, or slowest"},
                {"set", 0, "NAME", "the set of frames (default: frame, or the first)"},
                {"span", 0, "NAME", "only during the slowest span of this name"},
                {"top", 'n', "N", "only N steps; 0 for all (default: 30 on a terminal)"},
                {"table", 0, "NAME", "for --csv: steps (default), names or threads"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
