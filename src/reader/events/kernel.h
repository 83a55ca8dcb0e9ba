/* What the kernel told `wisp record`: samples and context switches, in time order. */
#ifndef WISPI_OBSERVED_H
#define WISPI_OBSERVED_H

#include "reader/events/walk.h"

typedef struct wispi_observer {
    const wispi_trace *trace;
    wispi_array streams;
    wispi_array heap; /* By time: a stream. */
    uint32_t current; /* The stream that gave the last event, plus one. */
} wispi_observer;

/* While a trace is being finished: the time of its last such event. */
WISPI_INTERNAL int64_t wispi_end_of_observed(const wispi_trace *trace);

WISPI_INTERNAL void wispi_observer_begin(wispi_observer *observer, const wispi_trace *trace);
/* INT64_MAX if no event is left. */
WISPI_INTERNAL int64_t wispi_next_observed_time(wispi_observer *observer);
/* False if there is no event up to that time on a track that is not hidden. An event has no span.
 */
WISPI_INTERNAL bool wispi_observer_next(wispi_observer *observer, int64_t until,
                                        wispi_event *event);
WISPI_INTERNAL void wispi_observer_free(wispi_observer *observer);

#endif
