/* A file that is cut short while it is read gives too few events, and may show no damage. */
#ifndef LOAD_SHRINKING_H
#define LOAD_SHRINKING_H

#include "base/status.h"
#include "reader/index/trace.h"

/* Sets the error if the file is now smaller than it was. Call it after reading. */
bool check_size(const char *path, int handle, uint64_t size, work_status *status);
/* Ends the command if any of the trace's files is. */
void insist_on_sizes(const wispi_trace *trace);

#endif
