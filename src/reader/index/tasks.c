/* The kernel knows threads by ids that it reuses. Each task goes to the thread that had its id at
 * that time, if that recorded anything itself. */
#include "reader/index/trace.h"

WISPI_PRIVATE wispi_task *wispi_task_at(const wispi_trace *trace, uint32_t number)
{
    return WISPI_AT(wispi_task, trace->tasks, number - 1);
}

WISPI_INTERNAL void wispi_read_task(wispi_trace *trace, uint32_t process, wispi_raw_event event)
{
    uint32_t *known = wispi_map_at(&trace->task_numbers, wispi_key(process, event.site)), number;
    uint32_t leader;
    wispi_value program;
    wispi_task *task;
    if (!*known) {
        (void)WISPI_PUSH(wispi_task, trace->tasks);
        *known = (uint32_t)trace->tasks.count;
    }
    task = wispi_task_at(trace, number = *known);
    task->source = wispi_process_at(trace, process)->source;
    task->pid = wispi_take_integer(&event.values);
    task->tid = wispi_take_integer(&event.values);
    task->parent_pid = wispi_take_integer(&event.values);
    task->since_ns = wispi_take_integer(&event.values);
    leader = (uint32_t)wispi_take_integer(&event.values);
    leader = wispi_map_get(&trace->task_numbers, wispi_key(process, leader));
    task->leader = leader && leader < number ? leader : number;
    task->name = wispi_intern_value(trace, wispi_take_value(&event.values));
    task->own_pid = wispi_take_integer(&event.values);
    task->own_tid = wispi_take_integer(&event.values);
    program = wispi_take_value(&event.values);
    task->own_pid = task->own_pid ? task->own_pid : task->pid;
    task->own_tid = task->own_tid ? task->own_tid : task->tid;
    task->program =
        wispi_is_text(program) && program.size ? wispi_intern_value(trace, program) : task->name;
}

/* The task that had the id at that time, or NULL. A file that reuses one id without end gets less.
 */
WISPI_PRIVATE wispi_task *wispi_task_then(const wispi_trace *trace, const wispi_map *latest,
                                          uint32_t process, uint64_t tid, uint64_t ns)
{
    enum { max_reuses = 1024 };
    uint32_t number = wispi_map_get(
                 latest, wispi_key(wispi_process_at(trace, process)->source, (uint32_t)tid)),
             tries;
    for (tries = 0; number && tries < max_reuses; tries++) {
        wispi_task *task = wispi_task_at(trace, number);
        uint32_t taken = wispi_task_at(trace, task->leader)->process;
        /* Processes in two namespaces may have one id at once. */
        bool is_others = task->own_pid != task->pid && taken && taken != process + 1 &&
                         !wispi_process_at(trace, taken - 1)->is_unjoined;
        if (task->since_ns <= ns && !is_others)
            return task;
        number = wispi_task_at(trace, number)->earlier;
    }
    return NULL;
}

WISPI_PRIVATE void wispi_match_tasks(wispi_trace *trace, const wispi_map *latest)
{
    size_t i;
    for (i = 0; i < trace->chunks.count; i++) {
        const wispi_chunk *chunk = wispi_chunk_at(trace, i);
        const wispi_process_info *process = wispi_process_at(trace, chunk->process);
        uint32_t track =
            wispi_map_get(&trace->track_numbers, wispi_key(chunk->process, chunk->stream));
        bool is_first = !i || chunk[-1].process != chunk->process;
        wispi_task *task, *leader;
        if (process->is_tool || (!is_first && chunk[-1].stream == chunk->stream))
            continue;
        task = wispi_task_then(trace, latest, chunk->process,
                               track ? wispi_track_at(trace, track - 1)->tid : process->pid,
                               chunk->start.ns);
        if (!task || task->own_pid != process->pid)
            continue;
        /* In a growing trace, the kernel may have told of a thread before its first event. */
        leader = wispi_task_at(trace, task->leader);
        if (!leader->process || wispi_process_at(trace, leader->process - 1)->is_unjoined)
            leader->process = chunk->process + 1;
        if (track && (!task->track || !wispi_track_at(trace, task->track - 1)->events))
            task->track = track;
    }
}

WISPI_PRIVATE uint32_t wispi_process_of_task(wispi_trace *trace, wispi_task *leader)
{
    if (!leader->process) {
        wispi_process_info *process = WISPI_PUSH(wispi_process_info, trace->processes);
        process->source = leader->source;
        process->number = WISPI_NONE - (uint32_t)trace->processes.count;
        process->pid = leader->pid;
        process->parent_pid = leader->parent_pid;
        process->command = leader->name;
        process->program = leader->program;
        process->is_unjoined = true;
        leader->process = (uint32_t)trace->processes.count;
    }
    wispi_process_at(trace, leader->process - 1)->was_replaced |= leader->was_replaced;
    return leader->process - 1;
}

/* A thread may have said who it is and recorded no event. */
WISPI_PRIVATE void wispi_add_task_tracks(wispi_trace *trace)
{
    wispi_map silent;
    uint32_t i;
    memset(&silent, 0, sizeof silent);
    for (i = 0; i < trace->tracks.count; i++) {
        const wispi_track_info *track = wispi_track_at(trace, i);
        if (track->is_thread && !track->chunk_count)
            *wispi_map_at(&silent, wispi_key(track->process, (uint32_t)track->tid)) = i + 1;
    }
    for (i = 1; i <= trace->tasks.count; i++) {
        wispi_task *task = wispi_task_at(trace, i);
        uint32_t process = wispi_process_of_task(trace, wispi_task_at(trace, task->leader));
        wispi_track_info *track;
        if (!task->track)
            task->track = wispi_map_get(&silent, wispi_key(process, (uint32_t)task->own_tid));
        if (!task->track) {
            track = WISPI_PUSH(wispi_track_info, trace->tracks);
            track->process = process;
            track->tid = task->tid;
            track->stream = WISPI_NONE - i;
            track->is_thread = true;
            task->track = (uint32_t)trace->tracks.count;
        }
        track = wispi_track_at(trace, task->track - 1);
        track->name = track->is_named ? track->name : task->name;
    }
    wispi_map_free(&silent);
}

WISPI_INTERNAL void wispi_place_tasks(wispi_trace *trace)
{
    wispi_map latest, latest_outside;
    uint32_t i;
    if (!trace->tasks.count)
        return;
    memset(&latest, 0, sizeof latest);
    latest_outside = latest;
    for (i = 1; i <= trace->tasks.count; i++) {
        wispi_task *task = wispi_task_at(trace, i);
        uint32_t *last = wispi_map_at(&latest, wispi_key(task->source, (uint32_t)task->own_tid));
        task->earlier = *last;
        *last = i;
        last = wispi_map_at(&latest_outside, wispi_key(task->source, (uint32_t)task->tid));
        if (*last && task->leader == i)
            wispi_task_at(trace, *last)->was_replaced = true;
        *last = i;
    }
    wispi_match_tasks(trace, &latest);
    wispi_add_task_tracks(trace);
    wispi_map_free(&latest_outside);
    wispi_map_free(&latest);
}
