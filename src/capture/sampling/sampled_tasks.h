/* The threads and processes that are being sampled. It writes their names, their moves on and off
 * the cores, and the CPU time that they use. */
#ifndef SAMPLING_SAMPLED_TASKS_H
#define SAMPLING_SAMPLED_TASKS_H

#include "capture/proc/proc_files.h"
#include "capture/sampling/kernel_events.h"

typedef struct sampled_process {
    uint32_t pid, parent_pid;
    uint32_t own_pid; /* As its own PID namespace numbers it. */
    uint32_t leader;  /* The number of its first task. */
    uint32_t live_threads;
    uint32_t age_rank; /* Lower than its children's. */
    char program[64];
    wispi_array space; /* code_mapping */
    uint32_t jit_module;
    bool is_forbidden; /* The kernel does not let us look at it. */

    /* From outside, its code is known from a listing, which may be out of date. */
    wispi_array fingerprints;
    uint64_t exec_mark, relist_ns; /* A broken stack is no reason to list again before that time. */
    uint32_t listing_check, same_listings;
    bool has_leak_checker; /* It traces all the threads at the end, so we must not. */
} sampled_process;

/* What a thread was last seen to wait in. */
typedef struct open_wait {
    uint32_t stack; /* Zero if there is none. */
    uint32_t lock;  /* A stack of one address, if the lock is a module's variable. */
    int64_t call;
    char *target;
    uint64_t unwritten_ns, seen_ns, written_ns;
} open_wait;

typedef struct sampled_task {
    uint32_t number, tid, own_tid;
    sampled_process *process;
    uint64_t since_ns;
    char name[THREAD_NAME_SIZE];
    thread_files files;
    uint32_t core;
    bool is_on_core;
    uint64_t unwritten_cpu_ns;
    uint32_t stack_size; /* How much of its stack is worth copying. */
    open_wait wait;
    int64_t restarted_call; /* The last that we interrupted, or zero. */
    int64_t wait_debt_ns;   /* See `weigh`. */
    uint64_t state[];       /* Its source's, which begins as zeros. */
} sampled_task;

/* Set the first two, and zero the rest. */
typedef struct sampled_tasks {
    kernel_events *log;
    size_t state_size;
    wispi_array live; /* Pointers. Ending a task moves the last one into its place. */
    wispi_map by_tid; /* A place among those, plus one. */
    uint32_t last_number;
    uint64_t written_cpu_ns;
} sampled_tasks;

/* Returns NULL if there is none. */
sampled_task *task_with(const sampled_tasks *tasks, uint32_t tid);
sampled_process *process_with(const sampled_tasks *tasks, uint32_t pid);

static inline sampled_task *live_task(const sampled_tasks *tasks, size_t index)
{
    return *WISPI_AT(sampled_task *, tasks->live, index);
}

/* It lasts from the start of its first task to the end of its last. `parent` may be NULL. If not,
 * it has that one's code. */
sampled_process *new_process(uint32_t pid, uint32_t parent_pid, const sampled_process *parent);
/* Names a process after the file that it runs. */
void learn_program(sampled_process *process, const char *otherwise);
sampled_task *begin_task(sampled_tasks *tasks, sampled_process *process, uint32_t tid,
                         const char *name, uint64_t ns);
void rename_task(sampled_tasks *tasks, sampled_task *task, const char *name);
/* Frees it. */
void end_task(sampled_tasks *tasks, sampled_task *task, uint64_t ns);

/* Does nothing if it is there already. */
void put_on_core(sampled_tasks *tasks, sampled_task *task, uint32_t core, uint64_t ns);
/* `why` is WISPI_BLOCKED, WISPI_PREEMPTED or WISPI_TASK_ENDED. */
void take_off_core(sampled_tasks *tasks, sampled_task *task, uint32_t why, uint64_t ns);
void write_cpu_time(sampled_tasks *tasks, sampled_task *task, uint64_t ns);

/* Ends those that are left. */
void free_tasks(sampled_tasks *tasks, uint64_t ns);

#endif
