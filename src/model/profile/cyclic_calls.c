#include "model/profile/cyclic_calls.h"

#include "load/facts.h"
#include "model/profile/stack_tally.h"
#include "query/stacks.h"
#include "reader/events/kernel.h"

wispi_array list_cyclic_calls(const trace_filter *filter)
{
    const wispi_trace *trace = filter->trace;
    wispi_array calls = {0}, frames = {0};
    wispi_kernel_reader reader;
    wispi_event event;
    if (!find_fact(trace, WISPI_STACKS_FACT) || filter->within.count || filter->tests.count)
        return calls;
    wispi_kernel_reader_begin(&reader, trace);
    reader.gives_accounts = true;
    while (wispi_kernel_reader_next(&reader, WISPI_END_OF_TIME, &event)) {
        if (event.kind != WISPI_CYCLIC_CALL)
            continue;
        list_frames(trace, wispi_take_stack(trace, wispi_kernel_process(&reader), &event.values),
                    &frames);
        const uint32_t *pair = frames.items;
        if (frames.count == 2 && accepts_frame(filter, pair[1]))
            *WISPI_PUSH(cyclic_call, calls) =
                (cyclic_call){pair[1], pair[0], event.track, wispi_take_integer(&event.values)};
    }
    wispi_kernel_reader_free(&reader);
    wispi_array_free(&frames);
    return calls;
}
