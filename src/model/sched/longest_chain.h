/* The longest chain of work through matched flows. docs/analysis/dependencies.md has the model. */
#ifndef SCHED_LONGEST_CHAIN_H
#define SCHED_LONGEST_CHAIN_H

#include "reader/events/flows.h"

/* Work on one track, in one task or holder. */
typedef struct stretch {
    int64_t start, end;
    uint64_t work;
    uint32_t name, track;
    uint32_t holder;
    uint32_t depth; /* Of the holder: zero for the track itself. */
} stretch;

/* It must not move once it is filled. */
typedef struct chain {
    wispi_paged stretches; /* The last comes first. */
    uint64_t length;
    uint64_t *work; /* By track: all that its thread did, on the chain or not. */
} chain;

/* Counts from the first in time. The result is empty if the pager has given up. */
stretch stretch_at(chain *path, size_t index);

/* A point's stamp is the work that its track had done. A holder named WISPI_NONE does none.
 * Without `by_task`, each track that has an edge is one long task. */
void find_longest_chain(wispi_flows *flows, bool by_task, chain *found);
void free_chain(chain *found);

#endif
