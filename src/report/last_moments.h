/* What was each thread doing when its process crashed or hung, or what is it doing now? */
#ifndef REPORT_LAST_MOMENTS_H
#define REPORT_LAST_MOMENTS_H

#include "query/filter.h"
#include "table/table.h"

/* The tables "open_spans" and "last_events", with this many events for each thread. */
void put_last_moments(output *out, const trace_filter *filter, size_t events);

#endif
