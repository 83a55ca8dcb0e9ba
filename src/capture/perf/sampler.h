/* Turns the kernel's samples and context switches into a trace's, on a thread of its own. */
#ifndef PERF_SAMPLER_H
#define PERF_SAMPLER_H

#include "writer/metadata.h"

typedef struct sampler sampler;

typedef struct sampling_method {
    bool uses_timers, was_refused;
    char text[256]; /* How, and why so: words that follow "sampled". */
} sampling_method;

/* Fails, saying why, unless samples can be had with no library in the program. */
void require_perf_events(uint32_t period_ns, bool is_ring);

/* Samples whatever this thread starts from now on. If it gives NULL, timers have to do it.
 * With `is_awaited`, someone is reading the file as it grows. */
sampler *start_sampling(metadata_writer *writer, uint32_t period_ns, bool is_awaited,
                        sampling_method *method);
/* Returns whether it saw any code. The kernel stops at the exec of a privileged program. */
bool stop_sampling(sampler *self);

#endif
