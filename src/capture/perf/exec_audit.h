/* Finds the programs that ran without the probes, although nothing saw them start: a launcher may
 * make the system call itself, as Go's do. It asks the kernel, where perf events are allowed. */
#ifndef PERF_EXEC_AUDIT_H
#define PERF_EXEC_AUDIT_H

#include "util/containers.h"

typedef struct exec_audit exec_audit;

/* It covers all that this thread starts from now on. NULL if the kernel will not tell. */
exec_audit *start_exec_audit(void);
/* Gives the paths of those programs, to be freed. */
wispi_strings stop_exec_audit(exec_audit *self);

#endif
