/* How long would the run take if some spans were faster, or if it had other cores? */
#ifndef REPORT_WHAT_IF_H
#define REPORT_WHAT_IF_H

#include "base/status.h"
#include "query/filter.h"
#include "table/table.h"

enum { MAX_CHANGES = 16 };

typedef struct span_change {
    wispi_string name; /* A name or a pattern. */
    double factor;     /* Of its time. */
} span_change;

typedef struct what_if_request {
    span_change changes[MAX_CHANGES];
    size_t change_count;
    bool ranks; /* Try each name in turn, on top of those changes. */
    double rank_factor;
    uint32_t cores; /* Zero for those that the run had. */
    size_t top;
} what_if_request;

void show_what_if(output *out, const trace_filter *filter, const what_if_request *request,
                  work_status *status);

#endif
