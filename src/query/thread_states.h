/* Turns context switches into the stretches that each thread spent running, preempted or blocked.
 *
 * The kernel drops events, and tells of none at an exec. All repairs are made here:
 * - A thread whose first event is to leave a core had been on it since the thread began.
 * - A state lasts until the thread's next event, whatever that is.
 * - A core runs one thread at a time. One that loses it unannounced has no known state until its
 *   next event. */
#ifndef QUERY_THREAD_STATES_H
#define QUERY_THREAD_STATES_H

#include "reader/events/walk.h"

typedef enum { THREAD_RUNNING, THREAD_PREEMPTED, THREAD_BLOCKED, THREAD_ENDED } run_state;

/* What an on-core or off-core event says. */
typedef struct core_switch {
    uint32_t core;
    uint64_t why; /* It left: WISPI_BLOCKED, WISPI_PREEMPTED or WISPI_TASK_ENDED. */
    run_state state;
} core_switch;

core_switch read_switch(const wispi_event *event);

typedef struct state_stretch {
    int64_t start, end; /* It may be empty. One that nothing ends has WISPI_END_OF_TIME. */
    uint32_t track;
    uint32_t core; /* The one that it runs on, or has just left. */
    run_state state;
    bool has_migrated; /* It runs on another core than it last did. */
} state_stretch;

/* Gives each thread's stretches in time order. Hidden threads have them too, since they take cores
 * from the others. */
void visit_thread_states(const wispi_trace *trace,
                         void (*visit)(void *context, const state_stretch *stretch), void *context);

#endif
