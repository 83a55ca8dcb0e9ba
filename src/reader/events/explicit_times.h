/* The events of every track that is no thread, in time order: spans with their own times, and those
 * of the fiber demux, with what the kernel observed of threads. The first were stored in any order,
 * and memory follows how far out of order. */
#ifndef WISPI_EXPLICIT_H
#define WISPI_EXPLICIT_H

#include "reader/events/demux.h"
#include "reader/events/kernel.h"

typedef struct wispi_explicit_walk {
    const wispi_trace *trace;
    wispi_range range;
    wispi_array chunks, starts, ends; /* Heaps by time. */
    wispi_array lanes;
    wispi_map lane_numbers;            /* By track and lane, plus one. */
    wispi_map lane_counts, free_lanes; /* By track. */
    wispi_array buffer;
    wispi_demux demux;
    wispi_kernel_reader kernel_reader;
} wispi_explicit_walk;

/* As the file has it. */
typedef struct wispi_explicit_span {
    uint32_t track_site, site;
    uint64_t start_ns, duration;
} wispi_explicit_span;

/* Takes the next such span from a chunk's events, and passes over the others. */
WISPI_INTERNAL bool wispi_take_explicit(wispi_bytes *events, wispi_explicit_span *span);

/* While a trace is being finished: adds the tracks that a chunk uses, and notes its first start.
 * Returns its last end, in nanoseconds. */
WISPI_INTERNAL uint64_t wispi_survey_explicit(wispi_trace *trace, wispi_chunk *chunk,
                                              wispi_array *buffer);

WISPI_INTERNAL void wispi_explicit_begin(wispi_explicit_walk *walk, const wispi_trace *trace,
                                         wispi_range range);
WISPI_INTERNAL bool wispi_explicit_next(wispi_explicit_walk *walk, wispi_event *event);
WISPI_INTERNAL void wispi_explicit_free(wispi_explicit_walk *walk);

/* Returns the track of the thread that ran the fiber, for an event on a fiber that was given last.
 * For any other event, and for an end that came with the end of the process, returns its own. */
WISPI_INLINE uint32_t wispi_thread_of_event(const wispi_explicit_walk *walk,
                                            const wispi_event *event)
{
    uint32_t thread = wispi_track_at(walk->trace, event->track)->is_fiber
                          ? wispi_demux_thread(&walk->demux)
                          : WISPI_NONE;
    return thread == WISPI_NONE ? event->track : thread;
}

#endif
