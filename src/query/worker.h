/* What one thread of a scan keeps, shared by the general loop and the fast one. */
#ifndef QUERY_WORKER_H
#define QUERY_WORKER_H

#include "query/scan.h"
#include "reader/index/render.h"

enum { NO_GROUP = 0, GROUP_BY_TEXT = 1, FIRST_GROUP = 2, BATCH_SIZE = 512 };

/* What the number in a short begin stands for, in the process being read. */
typedef struct known_site {
    uint32_t site;
    uint32_t group; /* Plus one. Zero until it is looked up, or if the fast loop cannot take it. */
} known_site;

struct scan_worker {
    const scan_plan *plan;
    const uint32_t *site_groups;
    void *state;
    wispi_walk walk;
    wispi_array open_counts; /* uint32_t, by group */
    wispi_strings texts;     /* Groups that are not among the trace's own strings. */
    wispi_array steps;       /* path_step, by path */
    wispi_map paths;         /* By parent and group. */
    bool has_misplaced;
    char scratch[WISPI_MAX_RENDERED];

    fast_span batch[BATCH_SIZE];
    size_t batched;
    uint64_t known_for;    /* The walk's site key. */
    wispi_array known_ids; /* uint32_t */
    known_site known[1 << WISPI_SHORT_SITE_BITS];
};

static inline bool places_late(const scan_plan *plan)
{
    return plan->by_path && plan->filter->tests.count;
}

uint32_t add_path(scan_worker *worker, uint32_t parent, uint32_t group);

static inline uint32_t path_into(scan_worker *worker, uint64_t parent, uint32_t group)
{
    if (group == NO_GROUP)
        return (uint32_t)parent;
    uint32_t path = wispi_map_get(&worker->paths, wispi_key((uint32_t)parent, group));
    return WISPI_LIKELY(path) ? path : add_path(worker, (uint32_t)parent, group);
}

/* Takes short begins and ends off the walk for as long as there is nothing unusual about them. */
void take_fast_spans(scan_worker *worker, uint32_t track);
void flush_fast_spans(scan_worker *worker, uint32_t track);

#endif
