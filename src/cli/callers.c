#include "report/callers.h"

#include "base/message.h"
#include "cli/subject.h"
#include "files/destination.h"
#include "report/samples.h"

enum { SAMPLES, SPANS };

static int run(invocation *call)
{
    if (!call->operand_count)
        fail("name a function or span, as in `wisp callers main`");
    const char *pattern = *call->operands++;
    if (!call->is_open && leads_to_trace(pattern))
        fail("name the function before the trace, as in `wisp callers main %s`", pattern);
    call->operand_count--;
    call->out.csv_table = "functions";
    paths_request request = {.filter = &call->filter, .workers = call->workers};
    stack_tally samples = {0};
    if (open_samples_or_spans(call, SAMPLES, SPANS, NULL)) {
        samples = tally_samples(&call->filter, call->workers);
        request.stacks = &samples;
    }
    show_callers(&call->out, &request, pattern);
    if (!request.stacks)
        mention_samples(&call->out, &call->trace);
    free_stack_tally(&samples);
    return 0;
}

const command callers_command = {
    .name = "callers",
    .operands = "NAME [FILE...]",
    .summary = "Show a function's callers and callees",
    .options = {[SAMPLES] = SAMPLES_OPTION, [SPANS] = SPANS_OPTION},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
