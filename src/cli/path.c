#include "base/message.h"
#include "cli/command.h"

static int run(invocation *call)
{
    analysis_request request = {0};
    read_request(call, &path_analysis, &request);
    if (call->out.format == AS_CSV && request.path.predicts && !request.path.what_if.ranks)
        fail("one prediction is no table; use --json, or --what-if with no name");
    answer_request(call, &path_analysis, &request);
    return 0;
}

const command path_command = {
    .name = "path",
    .operands = "[FILE...]",
    .summary = "Show the critical path, and what a faster span or more cores would buy",
    .options = {{"what-if", 0, "[NAME=N%]",
                 "predict the run if NAME took N% of its time, or rank all"},
                {"cores", 0, "N", "predict the run of the same tasks on N cores"},
                {"frame", 0, "N", "only during frame N, or slowest"},
                {"set", 0, "NAME", "the set of frames (default: frame, or the first)"},
                {"span", 0, "NAME", "only during the slowest span of this name"},
                {"top", 'n', "N", "only N steps; 0 for all (default: 30 on a terminal)"},
                {"table", 0, "NAME", "for --csv: steps (default), names or threads"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
