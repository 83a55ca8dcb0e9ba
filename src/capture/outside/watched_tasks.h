/* What the parts of the sampler from outside share. */
#ifndef OUTSIDE_WATCHED_TASKS_H
#define OUTSIDE_WATCHED_TASKS_H

#include "capture/proc/stops.h"
#include "capture/sampling/discovery.h"

#include <sched.h>

enum { MILLISECOND = 1000000, SECOND = 1000 * MILLISECOND };
/* A thread that has used less than a fiftieth of a core of late is quiet, and those take turns. */
enum { QUIET_LOOKS_PER_TICK = 24, MEMORY_NS = 500 * MILLISECOND };
#define QUIET_SHARE 0.02
enum { LAST_STOPS_NS = 500 * MILLISECOND, NAME_NS = SECOND / 2, NAP_NS = 10 * MILLISECOND };
enum { USUAL_STOP_NS = 150000 };

typedef struct watched_task {
    thread_times times; /* As they were at `looked_ns`. */
    uint64_t looked_ns, named_ns, ran_ns;
    uint64_t exec_after_ns; /* An exec that is found later came after this. */
    double busy_share;
    int64_t cpu_debt_ns;
    double call_share; /* Of its recent stops, those that came at the end of a system call. */
    double meeting_ns; /* The mean of its CPU time between two visits that meet it. */
    uint64_t unmet_ns, asked_turns, asked_ns;
    uint32_t meetings;
    bool is_known, was_stopped, was_refused;
    bool is_visited, cannot_be_visited, was_displaced; /* See visits.c. */
    thread_stop *stop;                                 /* While we trace it. */
    bool is_held; /* It has stopped, and waits for its transfer. */
} watched_task;

typedef struct outside_source {
    sample_source source;
    sampling_session *session;
    task_finder finder;
    int stop_signal;
    wispi_array traced;                    /* uint32_t: thread ids. */
    wispi_array polled;                    /* struct pollfd */
    uint64_t ticks, last_tick_ns, tick_ns; /* The last is the time since the tick before. */
    size_t quiet_count;
    int64_t stop_cost_ns; /* A thread is neither running nor queued for about this long. */
    uint64_t own_mark, opened_ns;
    bool has_begun;

    wispi_array hosts; /* uint32_t: the threads that are sampled by visits. */
    uint32_t host;     /* The one whose core we are on, or zero. */
    cpu_set_t own_cores;
    thread_files own_files;
    uint64_t random, own_queued_ns;
} outside_source;

static inline watched_task *watch_of(sampled_task *task)
{
    return (watched_task *)task->state;
}

/* ---- sightings.c ---- */

/* What has passed between two looks at a thread. */
typedef struct interval {
    uint64_t wall_ns, run_ns, queued_ns, turns;
} interval;

/* Adds the true times to the debts. Without them, all that is known is that time has passed. */
interval take_stock(outside_source *self, sampled_task *task, const thread_times *times,
                    uint64_t now);
/* After an exec, these three replace the task. The first two take a thread that is blocked. */
void take_wait(outside_source *self, sampled_task *task, const system_call *call, uint64_t ns,
               uint64_t now);
void take_blocked_sample(outside_source *self, sampled_task *task, const system_call *call,
                         uint64_t now);
/* Releases a thread that has stopped. */
void take_sample(outside_source *self, sampled_task *task);

/* ---- visits.c ---- */

void open_visits(outside_source *self);
void close_visits(outside_source *self);
/* Decides whether a thread is to be sampled by visits, and if so lists it among the hosts. */
void consider_visiting(outside_source *self, sampled_task *task, bool is_quiet);
/* Moves us to the core of one of the hosts, to sleep there. */
void plan_visit(outside_source *self);
/* As we wake: returns the host that had this core until then, or NULL. */
sampled_task *find_displaced(outside_source *self);
/* Did we get the core as soon as our timer came? */
bool was_prompt(outside_source *self);

#endif
