/* The answers of `wisp report`. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "base/status.h"
#include "model/spans/totals.h"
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

typedef enum { ALL_PARTS, ONLY_COUNTERS, ONLY_TRAFFIC } report_part;

typedef struct report_request {
    const trace_filter *filter;
    size_t workers;
    grouping by;
    const char *arg_key;
    sort_order order;
    size_t top; /* Zero for every row. */
    report_part only;
    bool by_process; /* With BY_THREAD: all of a process's tracks count as its first. */
} report_request;

/* Returns the track that each counts as, to be freed, or NULL unless the report is by process. */
uint32_t *find_stand_ins(const report_request *request);
/* Keeps those of PROGRAM_COLUMN and THREAD_COLUMNS that the grouping has a use for. */
void choose_track_columns(column *first, const report_request *request);

typedef struct ranked_row {
    const total_row *row;
    const wispi_track_info *track; /* Only by thread. */
    uint64_t rank;
    uint64_t tie; /* Orders the functions that have no sample of their own. */
} ranked_row;

/* An array of ranked_row: those to show, in order. */
wispi_array rank_rows(const report_request *request, const totals *sums);
uint64_t mean_of(const total_row *row);

/* Functions or lines by their samples, and locks. Not by argument. */
void report_samples(output *out, const report_request *request);

/* Totals, regions, locks, traffic, counters and problems. */
void report_totals(output *out, const report_request *request);

/* The `count` longest spans, one by one. */
void report_slowest(output *out, const trace_filter *filter, size_t workers, size_t count);

/* Why the `count` longest calls of a name were slower than the median one. Zero takes 1%.
 * If `at` is not negative, the call at that time stands in for them. */
void explain_calls(output *out, const trace_filter *filter, const char *pattern, size_t count,
                   int64_t at, work_status *status);

/* Where a span is. */
typedef struct one_call {
    uint32_t track, lane, level;
    wispi_range range;
} one_call;

void explain_one_call(output *out, const trace_filter *filter, const char *name,
                      const one_call *call, work_status *status);

#endif
