/* A file that is cut short while it is read gives too few events, and may show no damage. */
#ifndef LOAD_SHRINKING_H
#define LOAD_SHRINKING_H

#include "reader/index/trace.h"

/* These fail if a file is now smaller than it was. Call them after reading. */
void insist_on_size(const char *path, int handle, uint64_t size);
void insist_on_sizes(const wispi_trace *trace);

#endif
