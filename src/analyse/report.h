/* The answers of `wisp report`. */
#ifndef ANALYSE_REPORT_H
#define ANALYSE_REPORT_H

#include "analyse/totals.h"
#include "table/table.h"

typedef enum {
    SORT_TOTAL,
    SORT_SELF,
    SORT_COUNT,
    SORT_MEAN,
    SORT_P50,
    SORT_P99,
    SORT_MAX,
    SORT_NAME
} sort_order;

typedef struct report_request {
    const trace_filter *filter;
    size_t workers;
    grouping by;
    const char *arg_key;
    sort_order order;
    size_t top; /* Zero for every row. */
    bool only_counters;
} report_request;

/* Totals, counters and problems. */
void report_totals(output *out, const report_request *request);

/* The `count` longest spans, one by one. */
void report_slowest(output *out, const trace_filter *filter, size_t workers, size_t count);

/* Why the `count` longest calls of a name were slower than the median one. Zero takes 1%. */
void explain_calls(output *out, const trace_filter *filter, const char *pattern, size_t count);

#endif
