/* A profile: time, samples or heap bytes, added up by call path. */
#ifndef REPORT_PROFILE_H
#define REPORT_PROFILE_H

#include "model/profile/paths.h"

typedef enum {
    PROFILE_USUAL, /* Spans, or else samples, or else the heap. */
    PROFILE_TIME,
    PROFILE_SAMPLES,
    PROFILE_BLOCKED,
    PROFILE_WALL, /* Samples and blocked time together. */
    PROFILE_HEAP, /* Every allocation. */
    PROFILE_LEAKS,
    PROFILE_PEAK
} profile_kind;

/* As people type them, from PROFILE_TIME on, and then NULL. */
extern const char *const profile_names[];

static inline bool is_of_heap(profile_kind kind)
{
    return kind >= PROFILE_HEAP;
}

typedef struct profile {
    profile_kind kind; /* Never PROFILE_USUAL. */
    const char *title;
    const char *why_empty; /* A sentence, or NULL if the tree has a path. */
    call_tree tree;        /* Of the heap, its times are bytes. At the peak, nothing is counted. */

    bool is_count;       /* Its amounts are counts of a perf event. */
    stack_tally samples; /* Or blocked time, or both. */
    /* A profile of the heap has both. `live` is what leaked, or was held at the peak. */
    stack_tally allocated, live;
} profile;

/* The request's own stacks are not used. */
profile build_profile(profile_kind kind, const paths_request *request);
void free_profile(profile *built);

static inline uint64_t total_of(const profile *built)
{
    return path_at(&built->tree, 0)->times.total;
}

#endif
