/* Finds the threads and processes of a program, where the kernel tells of none as it starts. */
#ifndef SAMPLING_DISCOVERY_H
#define SAMPLING_DISCOVERY_H

#include "capture/sampling/session.h"

/* Begins a task for each thread of the session's root, and of its descendants, that has none. */
void find_all_tasks(sampling_session *session, uint64_t since_ns);

typedef struct task_finder {
    int counter; /* A handle. */
    uint32_t last_id;
    wispi_array unseen; /* uint32_t: ids that were given out, but were not in /proc yet. */
    uint64_t full_search_ns;
    uint64_t searched_ns; /* A thread that is found next began after this. */
} task_finder;

void open_task_finder(task_finder *finder, uint64_t since_ns);
/* It is cheap enough for each tick. */
void find_new_tasks(task_finder *finder, sampling_session *session, uint64_t now);
void close_task_finder(task_finder *finder);

#endif
