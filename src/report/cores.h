/* How busy was each core, and with which threads? */
#ifndef REPORT_CORES_H
#define REPORT_CORES_H

#include "base/status.h"
#include "query/filter.h"
#include "table/table.h"

/* Heeds the filter's threads and range. `top` limits each core's threads, or is zero.
 * Sets the error if the trace has no context switches. */
void report_cores(output *out, const trace_filter *filter, size_t top, work_status *status);

#endif
