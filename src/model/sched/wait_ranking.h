/* Adds up blocked time by function, system call and target, and tells waiting for work from being
 * held up in it. */
#ifndef SCHED_WAIT_RANKING_H
#define SCHED_WAIT_RANKING_H

#include "query/filter.h"

enum { CALLERS_OF_WAIT = 2 }; /* Waits share a row if this many of their callers agree. */

/* In the order of the ranking. */
typedef enum {
    WAIT_HOLDS_UP,
    WAIT_SEEMS_IDLE, /* A sleep or a read, in threads that do little else. */
    WAIT_IS_IDLE
} wait_verdict;

typedef struct wait_row {
    uint32_t frame;        /* The innermost outside the C and C++ libraries. */
    uint32_t call, target; /* Among the texts. */
    uint32_t stack;        /* The one with the most time. */
    uint32_t threads, targets;
    uint64_t ns;
    wait_verdict verdict;
} wait_row;

typedef struct wait_ranking {
    wispi_array rows; /* wait_row. An idle one has all the targets of its function and call. */
    wispi_strings texts;
} wait_ranking;

wait_ranking rank_waits(const trace_filter *filter);
void free_wait_ranking(wait_ranking *ranking);

#endif
