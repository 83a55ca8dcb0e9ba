/* The open spans of each thread and lane, followed through events that come in time order. A span
 * that the filter rejects never comes, so its time is its parent's. */
#ifndef QUERY_LANES_H
#define QUERY_LANES_H

#include "reader/events/walk.h"

typedef struct open_span {
    uint32_t name; /* Among the lanes' names. */
    uint32_t site;
    uint64_t tag; /* The caller's. It begins as zero. */
} open_span;

typedef struct span_lane {
    uint32_t number, track;
    int64_t since;     /* When its innermost span last changed. */
    wispi_array stack; /* open_span */
} span_lane;

/* Zero it, and set the trace. */
typedef struct span_lanes {
    const wispi_trace *trace;
    wispi_array lanes;      /* span_lane */
    wispi_map numbers;      /* By track and lane, plus one. */
    wispi_strings names;    /* As `wisp report` groups spans. */
    wispi_array site_names; /* For number_span_name. */
} span_lanes;

/* The pointer lasts until the next call. */
span_lane *lane_of(span_lanes *all, const wispi_event *event);
/* Takes a begin or an end. */
void follow_event(span_lanes *all, span_lane *lane, const wispi_event *event);
void free_lanes(span_lanes *all);

/* NULL if none is open. */
static inline open_span *innermost_span(const span_lane *lane)
{
    return lane->stack.count ? WISPI_AT(open_span, lane->stack, lane->stack.count - 1) : NULL;
}

#endif
