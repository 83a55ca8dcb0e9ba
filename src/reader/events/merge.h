/* The events of every track that is not hidden, in time order. Memory follows the number of threads
 * that were recording at once. */
#ifndef WISPI_MERGE_H
#define WISPI_MERGE_H

#include "reader/events/explicit_times.h"

typedef struct wispi_merge {
    const wispi_trace *trace;
    wispi_range range;
    const unsigned char *uses; /* For its walks. Set it before the first event is asked for. */
    bool gives_accounts;       /* The same. */
    wispi_array heap; /* By time and track. The item is a cursor plus one, or zero if unopened. */
    wispi_array cursors; /* Pointers. The first is for spans with their own times. */
    wispi_array idle;    /* uint32_t */
    uint32_t current;    /* The cursor that gave the last event, plus one. */
    wispi_explicit_walk timed;
} wispi_merge;

WISPI_INTERNAL void wispi_merge_begin(wispi_merge *merge, const wispi_trace *trace);
/* The same events, but the sums in spans are of what lies within the range. */
WISPI_INTERNAL void wispi_merge_within(wispi_merge *merge, const wispi_trace *trace,
                                       wispi_range range);
/* NULL at the end. The event lasts until the next call. */
WISPI_INTERNAL const wispi_event *wispi_merge_next(wispi_merge *merge);
WISPI_INTERNAL void wispi_merge_free(wispi_merge *merge);

#endif
