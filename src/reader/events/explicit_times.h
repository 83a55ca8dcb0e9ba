/* The events of every track that is no thread, in time order: spans with their own times, and those
 * of the weave, with what the kernel observed of threads. The first were stored in any order, and
 * memory follows how far out of order. */
#ifndef WISPI_TIMED_H
#define WISPI_TIMED_H

#include "reader/events/demux.h"
#include "reader/events/kernel.h"

typedef struct wispi_timed_walk {
    const wispi_trace *trace;
    wispi_range range;
    wispi_array chunks, starts, ends; /* Heaps by time. */
    wispi_array lanes;
    wispi_map lane_numbers;            /* By track and lane, plus one. */
    wispi_map lane_counts, free_lanes; /* By track. */
    wispi_array buffer;
    wispi_weave weave;
    wispi_observer observer;
} wispi_timed_walk;

/* While a trace is being finished: adds the tracks that a chunk uses, and notes its first start.
 * Returns its last end, in nanoseconds. */
WISPI_INTERNAL uint64_t wispi_survey_timed(wispi_trace *trace, wispi_chunk *chunk,
                                           wispi_array *buffer);

WISPI_INTERNAL void wispi_timed_begin(wispi_timed_walk *walk, const wispi_trace *trace,
                                      wispi_range range);
WISPI_INTERNAL bool wispi_timed_next(wispi_timed_walk *walk, wispi_event *event);
WISPI_INTERNAL void wispi_timed_free(wispi_timed_walk *walk);

#endif
