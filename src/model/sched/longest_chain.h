/* The longest chain of work through matched flows. */
#ifndef SCHED_LONGEST_CHAIN_H
#define SCHED_LONGEST_CHAIN_H

#include "model/sched/work_graph.h"

/* It must not move once it is filled. */
typedef struct chain {
    wispi_paged stretches; /* The last comes first. */
    uint64_t length;
    uint64_t *work; /* By track: all that its thread did, on the chain or not. */
} chain;

/* Counts from the first in time. The result is empty if the pager has given up. */
stretch stretch_at(chain *path, size_t index);

/* In a graph with no edges, that is the span with the most work. */
void find_longest_chain(work_graph *work, chain *found);
void free_chain(chain *found);

#endif
