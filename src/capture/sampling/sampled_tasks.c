#include "capture/sampling/sampled_tasks.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "capture/sampling/jit_names.h"
#include "capture/sampling/waits.h"

#include <stdio.h>
#include <stdlib.h>

sampled_task *task_with(const sampled_tasks *tasks, uint32_t tid)
{
    uint32_t place = wispi_map_get(&tasks->by_tid, tid);
    return place ? live_task(tasks, place - 1) : NULL;
}

sampled_process *process_with(const sampled_tasks *tasks, uint32_t pid)
{
    const sampled_task *task = task_with(tasks, pid);
    for (size_t i = 0; !task && i < tasks->live.count; i++) /* Its first thread may have ended. */
        task = live_task(tasks, i)->process->pid == pid ? live_task(tasks, i) : NULL;
    return task && task->process->pid == pid ? task->process : NULL;
}

sampled_process *new_process(uint32_t pid, uint32_t parent_pid, const sampled_process *parent)
{
    sampled_process *process = allocate(1, sizeof *process);
    thread_status status;
    process->pid = pid;
    process->age_rank = parent ? parent->age_rank + 1 : 0;
    process->parent_pid = parent_pid;
    process->own_pid = read_status(pid, &status) ? status.own_pid : pid;
    if (parent) {
        memcpy(process->program, parent->program, sizeof process->program);
        append_items(&process->space, sizeof(code_mapping), parent->space.items,
                     parent->space.count);
    }
    return process;
}

void learn_program(sampled_process *process, const char *otherwise)
{
    char path[4096];
    process_mapping file = {
        .path = read_proc_link(path, sizeof path, "%u/exe", process->pid) ? path : otherwise};
    wispi_string name = wispi_file_name(wispi_string_of(file.path, path_size_of(&file)));
    snprintf(process->program, sizeof process->program, "%.*s", (int)name.size, name.bytes);
}

static void store_task(sampled_tasks *tasks, const sampled_task *task)
{
    const sampled_process *process = task->process;
    wispi_value values[] = {wispi_uint(process->pid),
                            wispi_uint(task->tid),
                            wispi_uint(process->parent_pid),
                            wispi_uint(task->since_ns),
                            wispi_uint(process->leader),
                            wispi_text(task->name, strlen(task->name)),
                            wispi_uint(process->own_pid),
                            wispi_uint(task->own_tid),
                            wispi_text(process->program, task->number == process->leader
                                                             ? strlen(process->program)
                                                             : 0)};
    store_name(tasks->log->chunks.names, WISPI_TASK, task->number, values, WISPI_COUNT(values));
}

sampled_task *begin_task(sampled_tasks *tasks, sampled_process *process, uint32_t tid,
                         const char *name, uint64_t ns)
{
    sampled_task *task = allocate(1, sizeof *task + tasks->state_size);
    thread_status status;
    task->number = ++tasks->last_number;
    task->tid = tid;
    task->own_tid = tid == process->pid ? process->own_pid
                    : process->own_pid != process->pid && read_status(tid, &status) ? status.own_tid
                                                                                    : tid;
    task->process = process;
    task->since_ns = ns;
    task->files = (thread_files){.pid = process->pid, .tid = tid};
    snprintf(task->name, sizeof task->name, "%s", name);
    process->leader = process->live_threads++ ? process->leader : task->number;
    *WISPI_PUSH(sampled_task *, tasks->live) = task;
    *wispi_map_at(&tasks->by_tid, tid) = (uint32_t)tasks->live.count;
    store_task(tasks, task);
    return task;
}

void rename_task(sampled_tasks *tasks, sampled_task *task, const char *name)
{
    if (!strncmp(task->name, name, sizeof task->name - 1))
        return;
    snprintf(task->name, sizeof task->name, "%s", name);
    store_task(tasks, task);
}

void end_task(sampled_tasks *tasks, sampled_task *task, uint64_t ns)
{
    sampled_process *process = task->process;
    uint32_t place = wispi_map_get(&tasks->by_tid, task->tid);
    sampled_task *last = live_task(tasks, --tasks->live.count);
    *WISPI_AT(sampled_task *, tasks->live, place - 1) = last;
    *wispi_map_at(&tasks->by_tid, last->tid) = place;
    wispi_map_remove(&tasks->by_tid, task->tid);
    end_wait(tasks->log, task);
    write_cpu_time(tasks, task, ns);
    close_thread_files(&task->files);
    free(task->wait.target);
    free(task);
    if (--process->live_threads)
        return;
    name_jit_code(tasks->log, process);
    wispi_array_free(&process->space);
    wispi_array_free(&process->fingerprints);
    free(process);
}

void put_on_core(sampled_tasks *tasks, sampled_task *task, uint32_t core, uint64_t ns)
{
    if (task->is_on_core && task->core == core)
        return;
    task->is_on_core = true;
    task->core = core;
    observe(tasks->log, WISPI_ON_CORE, ns, task->number, (wispi_value[]){wispi_uint(core)}, 1);
}

void take_off_core(sampled_tasks *tasks, sampled_task *task, uint32_t why, uint64_t ns)
{
    observe(tasks->log, WISPI_OFF_CORE, ns, task->number,
            (wispi_value[]){wispi_uint(task->core), wispi_uint(why)}, 2);
    task->is_on_core = false;
}

void write_cpu_time(sampled_tasks *tasks, sampled_task *task, uint64_t ns)
{
    if (task->unwritten_cpu_ns)
        observe(tasks->log, WISPI_CPU_TIME, ns, task->number,
                (wispi_value[]){wispi_uint(task->unwritten_cpu_ns)}, 1);
    tasks->written_cpu_ns += task->unwritten_cpu_ns;
    task->unwritten_cpu_ns = 0;
}

void free_tasks(sampled_tasks *tasks, uint64_t ns)
{
    while (tasks->live.count)
        end_task(tasks, live_task(tasks, tasks->live.count - 1), ns);
    wispi_array_free(&tasks->live);
    wispi_map_free(&tasks->by_tid);
}

#endif
