/* What happened, in time order? */
#ifndef REPORT_EVENTS_H
#define REPORT_EVENTS_H

#include "query/filter.h"
#include "table/table.h"

typedef struct events_request {
    const trace_filter *filter;
    size_t top; /* Zero for all. */
    bool with_overhead, with_progress;
} events_request;

void list_events(output *out, const events_request *request);

/* For other tables of events. */
void begin_events(output *out, const char *key);
/* Returns false when no more rows are wanted. */
bool put_event(output *out, const events_request *request, const wispi_event *event);

#endif
