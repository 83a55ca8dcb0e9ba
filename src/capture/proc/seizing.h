/* The two ends of tracing a thread: seizing it, and hearing what has become of it. */
#ifndef PROC_SEIZING_H
#define PROC_SEIZING_H

#include <stdint.h>

/* Returns 0 or an errno value. The thread runs on, but stops at an exec. */
int seize_thread(uint32_t pid, uint32_t tid);

typedef enum { STILL_THERE, AT_EXEC, ENDED, VANISHED } thread_fate;

/* For a seized thread that ptrace refuses. After AT_EXEC, it refuses no more. */
thread_fate fate_of(uint32_t pid, uint32_t tid);

#endif
