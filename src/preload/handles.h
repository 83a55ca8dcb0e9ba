/* The two files that the preloaded library keeps open: the trace, and itself. */
#ifndef PRELOAD_HANDLES_H
#define PRELOAD_HANDLES_H

#include <stdbool.h>

#define BY_HANDLE "/proc/self/fd/"

/* Behind a guard. Negative if the library's is gone. */
int library_handle(void);

/* Lets a handle pass through exec, and ends that. A negative one is ignored. */
void lend_handle(int handle, bool lends);

#endif
