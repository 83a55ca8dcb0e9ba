/* Why did some frames or calls take longer than the typical one? Each is a sample of self times by
 * name, and the mean of the slow samples is set against each name's median. */
#ifndef REPORT_CAUSES_H
#define REPORT_CAUSES_H

#include "model/spans/histogram.h"
#include "query/schedule.h"
#include "table/table.h"

/* Amounts whose median is wanted. A majority vote makes it exact when most are the same. */
typedef struct spread {
    histogram amounts;
    uint64_t count, leader, lead;
} spread;

/* A name's part in one frame or call. */
typedef struct share {
    uint32_t name; /* WISPI_NONE for time in no span. */
    uint32_t site, track;
    bool is_elsewhere; /* It is not on the frame's own thread. */
    uint64_t self, count;
} share;

/* All zeros is an empty one. */
typedef struct sample {
    wispi_array shares;     /* share */
    off_core_time off_core; /* Of its own thread. */
    wispi_map places;       /* By name and thread: a place among the shares, plus one. */
} sample;

/* All zeros is an empty one. Memory follows the names. */
typedef struct comparison {
    wispi_array causes; /* By name and thread. */
    spread durations, preempted, blocked;
    off_core_time slow_off_core;
    uint64_t slow_count, slow_total;
} comparison;

void add_share(sample *into, share part);
void clear_sample(sample *one);
void free_sample(sample *one);

/* A sample may be added both ways. */
void add_typical(comparison *all, const sample *one, int64_t duration);
void add_slow(comparison *all, const sample *one, int64_t duration);

/* A sentence that names the cause, then the table "causes". `subject` is what was slow. */
void put_causes(output *out, const wispi_trace *trace, const wispi_strings *names,
                const comparison *all, wispi_string subject);
void free_comparison(comparison *all);

#endif
