#include "capture/launch/one_look.h"

#include "base/memory.h"
#include "base/system.h"
#include "capture/launch/children.h"
#include "capture/launch/live_file.h"
#include "capture/sampling/sampler.h"
#include "load/naming.h"
#include "load/open.h"

#include <inttypes.h>
#include <stdlib.h>

int take_one_look(uint32_t pid, wispi_trace *trace, work_status *status)
{
    sampling_outcome outcome;
    sampler *sampling =
        open_sampler(&(sampling_request){.period_ns = 1000000, .pid = pid, .is_one_look = true},
                     &outcome, status);
    if (!sampling)
        return -1;
    wispi_recording *recording = allocate(1, sizeof *recording);
    metadata_writer writer = {.recording = recording};
    leave_child_signals();
    create_nameless_trace(recording);
    start_sampling(sampling, &writer, pid, 0);
    stop_sampling(sampling);
    int handle = recording->file.handle;
    if (flush_names(&writer))
        set_error(status, "cannot write a temporary file in %s: %s", temporary_folder(),
                  strerror(writer.error));
    else if (open_one_file(trace, "the stacks", handle, NULL, status))
        wispi_array_free((wispi_array[]){name_functions(trace, NULL)});
    free(recording);
    return handle;
}
