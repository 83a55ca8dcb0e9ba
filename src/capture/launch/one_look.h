/* Takes the stack of each thread of a running process, once. */
#ifndef LAUNCH_ONE_LOOK_H
#define LAUNCH_ONE_LOOK_H

#include "base/status.h"
#include "reader/index/trace.h"

/* Opens a trace of that, in a file with no name, and returns the file's handle. */
int take_one_look(uint32_t pid, wispi_trace *trace, work_status *status);

#endif
