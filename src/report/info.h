/* What is in this trace, where is it from, and how did it end? */
#ifndef REPORT_INFO_H
#define REPORT_INFO_H

#include "query/filter.h"
#include "table/table.h"

/* Reads every event, so it finds all damage. */
void describe_trace(output *out, const trace_filter *filter, size_t workers, size_t last_events);

#endif
