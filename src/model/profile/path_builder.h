/* A call tree in the making, shared by the ways of reading a trace into one. */
#ifndef PROFILE_PATH_BUILDER_H
#define PROFILE_PATH_BUILDER_H

#include "model/profile/paths.h"
#include "query/scan.h"
#include "query/span_times.h"

typedef struct path_builder {
    const paths_request *request;
    wispi_array tallies; /* By a worker's paths. */
    call_tree tree;      /* Each path is after its parent, in no other order. */
    wispi_map numbers;   /* By path_key. */
    bool has_failed;
} path_builder;

/* `track` counts only for an outermost path. */
static inline uint64_t path_key(uint32_t parent, uint32_t track, uint32_t name)
{
    return wispi_key(parent ? parent : NO_PARENT + track, name);
}

static inline int64_t overhead_of_span(const wispi_span *span, int64_t ns)
{
    return WISPI_MIN(span->overhead + span->overhead_below, ns);
}

/* Fills a tree that has only path 0, and sets all its times. It keeps to the request's budget. */
void read_paths_in_order(path_builder *whole);

/* Copies paths that are each after their parent into `ordered`, depth first. Siblings keep their
 * order. */
void order_by_descent(const call_tree *tree, wispi_array *ordered);

#endif
