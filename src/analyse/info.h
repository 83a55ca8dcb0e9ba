/* What is in this trace, where is it from, and how did it end? */
#ifndef ANALYSE_INFO_H
#define ANALYSE_INFO_H

#include "table/table.h"
#include "trace/filter.h"

/* Reads every event, so it finds all damage. */
void describe_trace(output *out, const trace_filter *filter, size_t workers, size_t last_events);

#endif
