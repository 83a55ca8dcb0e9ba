/* Samples with perf events. Their context switches tell exactly when each thread is blocked, and
 * /proc then tells where. */
#ifndef PERF_PERF_SOURCE_H
#define PERF_PERF_SOURCE_H

#include "capture/sampling/session.h"

/* If perf events cannot be had, returns NULL and says why. That is an error only if the request is
 * for a counter. */
sample_source *open_perf_source(sampling_session *session, char *why, size_t room,
                                work_status *status);

#endif
