#include "cli/subject.h"

static int run(invocation *call)
{
    return run_analysis(call, &tree_analysis);
}

const command tree_command = {
    .name = "tree",
    .operands = "[FILE...]",
    .summary = "Show the call tree",
    .options = {{"bottom-up", 0, NULL, "names by self time, over their callers"},
                {"calls", 0, NULL, "each call in time order, with its notes"},
                {"min-percent", 0, "P",
                 "only rows with P% of the time (default: 0.5 on a terminal)"},
                {"min-time", 0, "TIME", "only rows with this much time, such as 5ms"},
                {"depth", 0, "N", "only N levels; 0 for all (default: 64 bottom up)"},
                {"root", 0, "PATTERN", "only what is under spans with this name"},
                {"by", 0, "GROUPING", "path (default), or thread for a tree each"},
                SAMPLES_OPTION,
                SPANS_OPTION,
                {"profile", 0, "KIND",
                 "time, samples, blocked, wall, or bytes: heap, leaks or peak"},
                {"live-at", 0, "TIME", "as leaks, count the blocks that were live then"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
