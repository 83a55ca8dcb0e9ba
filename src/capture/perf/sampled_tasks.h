/* Follows the threads and processes that the kernel tells of, and writes their names and their
 * moves on and off the cores. */
#ifndef PERF_SAMPLED_TASKS_H
#define PERF_SAMPLED_TASKS_H

#include "capture/perf/kernel_events.h"

typedef struct sampled_task {
    uint32_t number, pid, tid, parent_pid;
    uint32_t leader, next_thread; /* Tasks. From the leader, a list of all in its process. */
    uint32_t core;
    bool is_on_core, has_ended;
    uint64_t since_ns;
    char name[16];

    /* Of a leader. */
    uint32_t live_threads;
    wispi_array space; /* code_mapping */
} sampled_task;

/* Set `log`, and zero the rest. A pointer to a task lasts until the next task begins. */
typedef struct sampled_tasks {
    kernel_events *log;
    wispi_array all;
    wispi_map by_tid, leaders_by_pid;
} sampled_tasks;

/* NULL if it has ended. One whose start was lost begins now. */
sampled_task *task_with(sampled_tasks *tasks, uint32_t pid, uint32_t tid, uint64_t ns);
wispi_array *space_of(const sampled_tasks *tasks, const sampled_task *task);

void fork_task(sampled_tasks *tasks, const sampled_task *parent, uint32_t pid, uint32_t tid,
               uint64_t ns);
sampled_task *exec_task(sampled_tasks *tasks, uint32_t pid, const char *name, uint64_t ns);
void rename_task(sampled_tasks *tasks, sampled_task *task, const char *name);

/* Does nothing if it is there already. */
void put_on_core(sampled_tasks *tasks, sampled_task *task, uint32_t core, uint64_t ns);
/* `why` is WISPI_BLOCKED, WISPI_PREEMPTED or WISPI_TASK_ENDED. */
void take_off_core(sampled_tasks *tasks, sampled_task *task, uint32_t why, uint64_t ns);

void free_tasks(sampled_tasks *tasks);

#endif
