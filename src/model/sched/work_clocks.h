/* What each thread and fiber is doing at every moment, and how much work it has done so far. */
#ifndef SCHED_WORK_CLOCKS_H
#define SCHED_WORK_CLOCKS_H

#include "query/cursor.h"
#include "query/lanes.h"
#include "query/schedule.h"

typedef enum {
    WORKING,
    BLOCKED,      /* It would be working, but sleeps or waits in the kernel. */
    PREEMPTED,    /* It would be working, but has no core. */
    WAITING,      /* In a wait. */
    WAITING_AWAY, /* In a wait, while its thread or core does something else. */
    VACANT,       /* It is a runtime's worker, and has no task. */
    AWAY,         /* Its thread is running another fiber. */
    IDLE          /* It is in no span, or nothing is known of it. */
} activity;

typedef struct open_wait {
    size_t depth; /* The other spans that are open around it. */
    bool is_vacancy;
} open_wait;

typedef struct work_clock {
    int64_t since;
    uint64_t work;
    uint32_t thread;   /* That runs it, or last did. */
    uint32_t fiber;    /* That it is running, plus one. */
    span_lane open;    /* Its spans but for waits. A tag is the work at its begin. */
    wispi_array shown; /* size_t: the depths of those of them that the filter accepts. */
    wispi_array waits; /* open_wait */
    /* A fiber that has flows or waits of its own. Any other is a part of the thread that runs it.
     */
    bool stands_alone;
    uint64_t busy, waiting, preempted; /* Of a thread, with the fibers that it ran. */
} work_clock;

/* A time in which a thread did one thing. It lies within the filter's range. */
typedef struct period {
    int64_t start, end;
    activity doing;
    uint32_t track;   /* The thread, or the fiber that it ran. */
    uint32_t counted; /* The track whose chain of work it is a part of. */
} period;

typedef struct work_clocks {
    const trace_filter *filter;
    work_clock *tracks;
    span_lanes lanes; /* For its names. */
    wispi_map fibers; /* By the site of its runs: a fiber's track, plus one. */
    bool has_thread_times;
    schedule switches; /* Only without those. */
    uint64_t unseen;   /* Time after a thread's last event, which may or may not have been work. */
    /* If set, it gets each thread's periods in order. */
    void (*note)(void *context, const period *spent);
    void *context;
} work_clocks;

work_clocks new_clocks(const trace_filter *filter);
/* Starts again from time zero. The names keep their numbers. */
void rewind_clocks(work_clocks *clocks);
void free_clocks(work_clocks *clocks);

/* Gets an event once the clock of its track has reached it, and before its span is opened or
 * closed there. Returns false to stop. */
typedef bool clock_visitor(void *context, const wispi_event *event, const filter_result *seen);
/* Reads the trace. It calls `before` and `after`, which may be NULL, for begins, ends and flows. */
void run_clocks(work_clocks *clocks, const char *title, clock_visitor *before, clock_visitor *after,
                void *context);

/* Is blocked and preempted time told from work? */
static inline bool knows_time_off_core(const work_clocks *clocks)
{
    return clocks->has_thread_times || has_switches(&clocks->switches);
}

/* The track whose chain of work an event on this one is a part of. */
uint32_t counted_track(const work_clocks *clocks, uint32_t track);
/* The fiber whose run this event begins, plus one, or zero. */
uint32_t fiber_begun_by(const work_clocks *clocks, const wispi_event *event);
/* Of the accepted spans around some work: the outermost from this depth, or else the last. */
uint32_t working_name(work_clocks *clocks, const period *work, size_t depth);
activity activity_while_away(const work_clock *clock);

static inline bool is_work(const wispi_span *span)
{
    return !(span->flags & (WISPI_SPAN_WAIT | WISPI_SPAN_MADE_UP));
}

#endif
