/* Where did the time go? Spans added up by name, thread, site or an argument's value. */
#ifndef SPANS_TOTALS_H
#define SPANS_TOTALS_H

#include "model/spans/histogram.h"
#include "query/scan.h"
#include "query/schedule.h"

typedef enum { BY_NAME, BY_THREAD, BY_SITE, BY_ARG, BY_MODULE } grouping;

typedef struct work_total {
    uint32_t unit; /* A string. */
    double amount;
} work_total;

/* Times are in nanoseconds, within the filter's range. */
typedef struct total_row {
    uint64_t count;
    uint64_t total; /* Time with at least one of these spans open, added over threads. */
    uint64_t sum;   /* Of all their durations. More than the total if they recurse. */
    uint64_t self, max;
    uint64_t self_overhead, total_overhead; /* Estimates, which may exceed the times. */
    histogram durations;
    uint64_t open;
    bool is_async;
    bool is_threadless;         /* Async, or at given times. Known only with switches. */
    uint64_t waited, suspended; /* Parts of the total. */
    off_core_time off_core;     /* So are these. */
    wispi_array work;           /* work_total */
    uint32_t site;              /* The first of those that it covers. */
    uint32_t track;             /* Only by thread. */
    uint64_t group;
    wispi_value value; /* Only by argument. */
    wispi_string name; /* Once gathered. */
} total_row;

/* One worker's rows, or all workers' together. */
typedef struct totals {
    grouping by;
    uint32_t arg_key;
    const uint32_t *stand_ins; /* By thread: the track that each counts as. May be NULL. */
    const schedule *switches;  /* May be NULL. Give the scan the same. */
    bool nests_by_time;        /* Which spans count is known only at their ends. */
    wispi_array rows;          /* total_row */
    wispi_array by_group;      /* uint32_t: a row plus one. */
    wispi_strings keys;
    uint32_t track;
    wispi_array touched; /* uint32_t: the groups seen on that track. */
    /* With nests_by_time: lists of covered_time, and their numbers by lane and row. */
    wispi_array covered;
    wispi_map lanes, list_numbers;
} totals;

void totals_add(totals *sums, const trace_filter *filter, const wispi_event *end);
/* Not by argument. */
void totals_add_fast(totals *sums, uint32_t track, const fast_span *spans, size_t count);
/* Frees `from`. */
void totals_gather(totals *into, totals *from, const scan_worker *worker);
void totals_free(totals *sums);

/* Does all of that in one scan, by name or by site. */
totals add_up_spans(const trace_filter *filter, size_t workers, grouping by);

/* The duration that this many percent of a row's spans do not exceed. */
uint64_t percentile(const total_row *row, unsigned percent);

#endif
