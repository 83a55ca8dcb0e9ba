/* Samples with no perf events, no privilege and nothing in the program. At each tick it looks at
 * the threads in /proc, and stops those that are running for just long enough to copy their stacks.
 */
#ifndef OUTSIDE_OUTSIDE_SOURCE_H
#define OUTSIDE_OUTSIDE_SOURCE_H

#include "capture/sampling/session.h"

/* `why` says what is wrong with perf events. Returns NULL and sets the error if it cannot work. */
sample_source *open_outside_source(sampling_session *session, const char *why, work_status *status);

#endif
