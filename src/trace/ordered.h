/* The events that a filter accepts, in time order. Spans that cross an end of its range begin or
 * end there. */
#ifndef TRACE_ORDERED_H
#define TRACE_ORDERED_H

#include "trace/filter.h"

/* Stops early if `visit` returns false. `activity` names the work on a progress line, or is NULL
 * for none. */
void visit_in_order(const trace_filter *filter, const char *activity,
                    bool (*visit)(void *context, const wispi_event *event), void *context);

#endif
