/* Where did the threads wait, and for what? */
#ifndef REPORT_BLOCKED_H
#define REPORT_BLOCKED_H

#include "query/filter.h"
#include "table/table.h"

/* `top` limits the rows of each kind, unless it is zero. */
void report_blocked(output *out, const trace_filter *filter, size_t top);
/* After a table of samples, in text: the waits that hold threads up most, if they matter. */
void put_worst_waits(output *out, const trace_filter *filter, uint64_t sampled_ns);
const char *why_no_waits(const trace_filter *filter);

#endif
