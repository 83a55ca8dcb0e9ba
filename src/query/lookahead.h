/* Reads a track's events in order, and knows at each begin how that span will end.
 *
 * A first pass notes only the spans that hold very many others. Any other ends soon enough for a
 * second walk, which runs a bounded way ahead, to have seen it. */
#ifndef QUERY_LOOKAHEAD_H
#define QUERY_LOOKAHEAD_H

#include "query/filter.h"
#include "reader/events/explicit_times.h"

typedef struct span_outcome {
    uint64_t place;         /* Among all begins, from 1. */
    int64_t duration, self; /* In the range, and as in a tree. */
    uint32_t flags;
    bool is_accepted;
} span_outcome;

/* A thread's walk, or that of the spans with their own times. */
typedef struct track_reader {
    wispi_walk walk;
    wispi_explicit_walk timed;
    bool takes_all, is_thread;
    uint32_t track;
    uint64_t begins;
    const unsigned char *uses; /* By chunk. */
    wispi_array open;          /* What is kept for each open span, whose tag says where. */
    wispi_array unused;        /* uint64_t: the places in `open` that are free. */
} track_reader;

typedef struct lookahead {
    const trace_filter *filter;
    wispi_array tracks;  /* Pointers to those that are not hidden, in the order to show them. */
    unsigned char *uses; /* By chunk. */
    uint64_t total;      /* Of the outermost spans that are accepted. */
    wispi_array distant; /* span_outcome, by place. */
    span_outcome *near;  /* A ring, by place. */
    size_t next_track, next_distant;
    track_reader leader, follower;
} lookahead;

/* Makes the first pass, and so finds the damage in the chunks that the range needs. */
void begin_lookahead(lookahead *reader, const trace_filter *filter);
void free_lookahead(lookahead *reader);

/* Moves on to the next track, once all events of the last are read. False if there is none. */
bool look_ahead_track(lookahead *reader);
/* False at the track's end. For a begin it sets `outcome`. Tags and marks are the caller's. */
bool look_ahead_event(lookahead *reader, wispi_event *event, span_outcome *outcome);

#endif
