#include "capture/perf/sampled_tasks.h"

#include "base/memory.h"

#include <stdio.h>

/* NULL for number zero. */
static sampled_task *task_at(const sampled_tasks *tasks, uint32_t number)
{
    return number ? WISPI_AT(sampled_task, tasks->all, number - 1) : NULL;
}

static sampled_task *leader_of(const sampled_tasks *tasks, const sampled_task *task)
{
    return WISPI_AT(sampled_task, tasks->all, task->leader - 1);
}

wispi_array *space_of(const sampled_tasks *tasks, const sampled_task *task)
{
    return &leader_of(tasks, task)->space;
}

static void store_task(sampled_tasks *tasks, const sampled_task *task)
{
    wispi_value values[] = {
        wispi_uint(task->pid),        wispi_uint(task->tid),
        wispi_uint(task->parent_pid), wispi_uint(task->since_ns),
        wispi_uint(task->leader),     wispi_text(task->name, strlen(task->name))};
    store_name(tasks->log->names, WISPI_TASK, task->number, values, WISPI_COUNT(values));
}

/* With no leader, it begins a process. */
static sampled_task *begin_task(sampled_tasks *tasks, sampled_task model, const char *name)
{
    snprintf(model.name, sizeof model.name, "%s", name);
    sampled_task *task = WISPI_PUSH(sampled_task, tasks->all);
    *task = model;
    *wispi_map_at(&tasks->by_tid, task->tid) = task->number = (uint32_t)tasks->all.count;
    if (task->leader) {
        task->parent_pid = leader_of(tasks, task)->parent_pid;
        task->next_thread = leader_of(tasks, task)->next_thread;
        leader_of(tasks, task)->next_thread = task->number;
    } else {
        *wispi_map_at(&tasks->leaders_by_pid, task->pid) = task->leader = task->number;
    }
    leader_of(tasks, task)->live_threads++;
    store_task(tasks, task);
    return task;
}

sampled_task *task_with(sampled_tasks *tasks, uint32_t pid, uint32_t tid, uint64_t ns)
{
    sampled_task *task = task_at(tasks, wispi_map_get(&tasks->by_tid, tid));
    if (task)
        return task->has_ended ? NULL : task;
    if ((int32_t)tid <= 0) /* The kernel has already taken its id back. */
        return NULL;
    uint32_t leader = wispi_map_get(&tasks->leaders_by_pid, pid);
    return begin_task(tasks,
                      (sampled_task){.pid = pid, .tid = tid, .leader = leader, .since_ns = ns}, "");
}

void fork_task(sampled_tasks *tasks, const sampled_task *parent, uint32_t pid, uint32_t tid,
               uint64_t ns)
{
    sampled_task model = {.pid = pid, .tid = tid, .parent_pid = parent->pid, .since_ns = ns};
    const wispi_array *space = space_of(tasks, parent);
    if (pid == parent->pid)
        model.leader = parent->leader;
    else
        append_items(&model.space, sizeof(code_mapping), space->items, space->count);
    begin_task(tasks, model, parent->name);
}

/* Any thread may have called it, and takes the process's id for its own. */
sampled_task *exec_task(sampled_tasks *tasks, uint32_t pid, const char *name, uint64_t ns)
{
    sampled_task *old = task_at(tasks, wispi_map_get(&tasks->leaders_by_pid, pid));
    uint32_t parent_pid = old ? old->parent_pid : (uint32_t)wispi_os_process_id();
    for (; old; old = task_at(tasks, old->next_thread))
        if (!old->has_ended)
            take_off_core(tasks, old, WISPI_TASK_ENDED, ns);
    return begin_task(
        tasks, (sampled_task){.pid = pid, .tid = pid, .parent_pid = parent_pid, .since_ns = ns},
        name);
}

void rename_task(sampled_tasks *tasks, sampled_task *task, const char *name)
{
    snprintf(task->name, sizeof task->name, "%s", name);
    store_task(tasks, task);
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
    task->has_ended = why == WISPI_TASK_ENDED;
    if (task->has_ended && !--leader_of(tasks, task)->live_threads)
        wispi_array_free(space_of(tasks, task));
}

void free_tasks(sampled_tasks *tasks)
{
    EACH (sampled_task, task, tasks->all)
        wispi_array_free(&task->space);
    wispi_array_free(&tasks->all);
    wispi_map_free(&tasks->by_tid);
    wispi_map_free(&tasks->leaders_by_pid);
}
