/* When each track was off its core, for questions about any stretch of time. */
#ifndef QUERY_SCHEDULE_H
#define QUERY_SCHEDULE_H

#include "query/thread_states.h"

typedef struct off_core_time {
    uint64_t preempted, blocked;
} off_core_time;

typedef struct off_core_stretch {
    int64_t start, end;
    off_core_time before; /* In the track's earlier stretches. */
    bool is_preempted;
} off_core_stretch;

/* A fiber has the stretches that fall while it runs. Hidden tracks may have none. */
typedef struct schedule {
    wispi_array tracks; /* For each, an array of off_core_stretch in time order. */
} schedule;

/* Reads nothing unless the kernel told of the trace's threads. */
schedule build_schedule(const wispi_trace *trace);
void free_schedule(schedule *all);

static inline bool has_switches(const schedule *all)
{
    return all->tracks.count;
}

/* From the end of the last stretch that starts by that time to the start of the next. */
wispi_range on_core_around(const schedule *all, uint32_t track, int64_t time);
off_core_time time_off_core(const schedule *all, uint32_t track, wispi_range range);

static inline off_core_time off_core_sum(off_core_time a, off_core_time b)
{
    return (off_core_time){a.preempted + b.preempted, a.blocked + b.blocked};
}

static inline off_core_time off_core_difference(off_core_time a, off_core_time b)
{
    return (off_core_time){a.preempted - b.preempted, a.blocked - b.blocked};
}

#endif
