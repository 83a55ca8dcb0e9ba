/* How much work each thread and fiber has done so far: its time in spans that the filter accepts,
 * outside waits and suspensions. */
#ifndef SCHED_WORK_CLOCKS_H
#define SCHED_WORK_CLOCKS_H

#include "query/cursor.h"
#include "query/lanes.h"

typedef struct work_clock {
    int64_t since;
    uint64_t work;
    uint32_t thread;        /* That is running it. */
    uint32_t waits, away;   /* Open spans: waits, and runs or suspensions. */
    span_lane open;         /* The rest. A tag is the work at its begin. */
    wispi_array shown;      /* size_t: the depths of those of them that the filter accepts. */
    uint64_t busy, waiting; /* Of a thread, with the fibers that it ran. */
} work_clock;

typedef struct work_clocks {
    const trace_filter *filter;
    work_clock *tracks;
    span_lanes lanes; /* For its names. */
} work_clocks;

work_clocks new_clocks(const trace_filter *filter);
/* Takes any event, and returns its track's clock, or NULL if that track does no work. */
work_clock *advance_clock(work_clocks *clocks, const wispi_event *event, const filter_result *seen);
/* Opens or closes the event's span, if it has one. Spans that are rejected get WISPI_NONE as a
 * name. */
void follow_work(work_clocks *clocks, const wispi_event *event, const filter_result *seen);
/* Of the accepted spans of a working clock: the outermost from this depth, or else the last. */
uint32_t working_name(const work_clock *clock, size_t depth);
void free_clocks(work_clocks *clocks);

static inline bool is_working(const work_clock *clock)
{
    return clock->shown.count && !clock->waits && !clock->away;
}

static inline bool is_work(const wispi_span *span)
{
    return !(span->flags & (WISPI_SPAN_WAIT | WISPI_SPAN_MADE_UP));
}

#endif
