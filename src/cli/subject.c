#include "cli/subject.h"

#include "base/message.h"
#include "report/samples.h"

void refuse_within(const invocation *call)
{
    if (call->filter.within.count)
        fail("--within chooses samples and allocations, but `wisp %s` shows spans; --name chooses "
             "those",
             call->command->name);
}

bool open_samples_or_spans(invocation *call, size_t samples, size_t spans, const char *for_spans)
{
    for_spans = call->values[spans] ? "--spans" : for_spans;
    if (for_spans && call->values[samples])
        fail("%s does not apply to --samples", for_spans);
    if (for_spans && call->filter.within.count)
        fail("--within chooses samples, so it does not apply to %s", for_spans);
    open_operands(call);
    if (call->values[samples] ||
        (!for_spans && !has_own_sites(&call->trace) && has_samples(&call->trace)))
        return true;
    if (call->filter.within.count)
        fail("--within chooses samples, but spans are being shown; add --samples, or choose spans "
             "with --name");
    return false;
}
