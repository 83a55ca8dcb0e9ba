#include "cli/subject.h"
#include "files/destination.h"

static int run(invocation *call)
{
    analysis_request request = {0};
    if (call->operand_count) {
        request.function = *call->operands++;
        call->operand_count--;
    }
    if (request.function && leads_to_trace(request.function))
        fail("name the function before the trace, as in `wisp callers main %s`", request.function);
    read_request(call, &callers_analysis, &request);
    answer_request(call, &callers_analysis, &request);
    return 0;
}

const command callers_command = {
    .name = "callers",
    .operands = "NAME [FILE...]",
    .summary = "Show a function's callers and callees",
    .options = {SAMPLES_OPTION, SPANS_OPTION},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
