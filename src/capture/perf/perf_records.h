/* Follows the kernel's records: samples, switches, and threads that begin and end. */
#ifndef PERF_PERF_RECORDS_H
#define PERF_PERF_RECORDS_H

#include "capture/perf/perf_rings.h"
#include "capture/perf/short_tasks.h"
#include "capture/sampling/kernel_symbols.h"
#include "capture/sampling/session.h"

/* A task's state. */
typedef struct followed_task {
    uint32_t watched; /* The watched thread that it descends from, plus one, or zero if none. */
    bool is_blocked, was_looked_at; /* The second is about the present wait. */
    uint64_t switched_ns;           /* When it last took or left a core. Zero after a loss. */
    uint64_t counted_ns;            /* Its time has been added up to here. */
    uint64_t looked_ns;
    uint64_t cpu_ns, sampled_ns, last_period_ns;
    uint64_t cores; /* A bit for each that it ran on. */
    uint32_t last_stack;
} followed_task;

typedef struct perf_follower {
    sampling_session *session;
    perf_rings rings;
    kernel_symbols kernel;
    wispi_map ended; /* Thread ids. The kernel tells of a thread's last switch after its end. */
    uint64_t told_lost;
    short_tasks short_ones;
    uint32_t last_spawner; /* As `watched`, of the last short task. */
} perf_follower;

static inline followed_task *follower_of(sampled_task *task)
{
    return (followed_task *)task->state;
}

void take_perf_records(perf_follower *self);
/* Adds the time since the last call to the task's CPU time, or to its open wait if that is long. */
void count_time(perf_follower *self, sampled_task *task, uint64_t now);
/* Switches may be among what was lost, so no running thread's time is counted across it. */
void take_loss(perf_follower *self, uint64_t count);
void end_followed_task(perf_follower *self, sampled_task *task, uint64_t ns);

#endif
