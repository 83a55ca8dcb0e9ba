#include "base/memory.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include "base/units.h"
#include "capture/perf/perf_records.h"
#include "capture/sampling/listed_code.h"

#include <stdio.h>
#include <unistd.h>

/* The records, as linux/perf_event.h describes them. */

typedef struct sample_record {
    struct perf_event_header header;
    perf_origin origin;
    uint64_t period, frame_count, frames[]; /* The kernel's. A user_part follows. */
} sample_record;

typedef struct user_part {
    uint64_t abi, registers[SAMPLED_REGISTERS]; /* With no ABI there is nothing more to read. */
    uint64_t room, stack[];                     /* After its room comes the size that was used. */
} user_part;

typedef struct name_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
} name_record;

typedef struct fork_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
} fork_record;

typedef struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
} lost_record;

static void unwind_sample(perf_follower *self, sampled_task *task, const sample_record *sample,
                          unwound_stack *found)
{
    sampling_session *session = self->session;
    const user_part *user = (const user_part *)(sample->frames + sample->frame_count);
    bool is_in_user =
        (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    found->count = 0;
    if (user->abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    bool has_stack = user->abi == PERF_SAMPLE_REGS_ABI_64 && user->room;
    copied_stack copy = {.registers = {.pc = user->registers[SAMPLED_PC],
                                       .sp = user->registers[SAMPLED_SP],
                                       .fp = user->registers[SAMPLED_FP]},
                         .knows_fp = true,
                         .spare = user->registers[SAMPLED_SPARE],
                         .bytes = (const unsigned char *)user->stack,
                         .size = has_stack ? user->stack[user->room / 8] : 0,
                         .tid = has_stack && !task->process->is_forbidden ? task->tid : 0,
                         .has_moved_on = true,
                         .is_old =
                             wispi_os_monotonic_ns() - sample->origin.ns > 2 * session->tick_ns};
#ifdef __aarch64__
    copy.registers.link = user->registers[SAMPLED_LINK];
#endif
    unwind_stack(session, task, &copy, found);
    /* In the midst of exec, the registers are still those of the program before. */
    if (found->count || !is_in_user)
        return;
    /* The record of its code was lost. */
    if (wispi_os_monotonic_ns() >= task->process->relist_ns &&
        list_code(session, task->process, task->tid))
        unwind_stack(session, task, &copy, found);
    if (!found->count)
        found->places[found->count++] = place_in_module(&session->code, 0, 0);
}

static uint32_t stack_of_sample(perf_follower *self, sampled_task *task,
                                const sample_record *sample)
{
    sampling_session *session = self->session;
    uint32_t places[WISPI_MAX_STACK + 1];
    unwound_stack found;
    size_t count = 0;
    for (size_t i = 0;
         self->kernel.functions.count && i < WISPI_MIN(sample->frame_count, WISPI_MAX_STACK / 2);
         i++)
        if (sample->frames[i] < PERF_CONTEXT_MAX) {
            places[count] =
                place_in_kernel(&self->kernel, &session->code, sample->frames[i] - (count != 0));
            count++;
        }
    unwind_sample(self, task, sample, &found);
    size_t kept = WISPI_MIN(found.count, WISPI_COUNT(places) - count);
    memcpy(places + count, found.places, kept * sizeof *places);
    if (kept < found.count)
        places[count + kept - 1] = place_in_module(&session->code, 0, 0);
    return store_stack(&session->log, places, count + kept);
}

static void take_sample(perf_follower *self, sampled_task *task, const sample_record *sample)
{
    followed_task *followed = follower_of(task);
    bool is_count = self->session->request.event;
    followed->sampled_ns += followed->last_period_ns = is_count ? 0 : sample->period;
    followed->last_stack =
        was_paused(self->session, sample->origin.ns) ? 0 : stack_of_sample(self, task, sample);
    wispi_value values[] = {wispi_uint(followed->last_stack), wispi_uint(followed->last_period_ns),
                            wispi_uint(sample->period)};
    if (followed->last_stack)
        observe(&self->session->log, WISPI_SAMPLE, sample->origin.ns, task->number, values,
                is_count ? 3 : 2);
}

static void take_mapping(perf_follower *self, const sampled_task *task,
                         const mapping_record *record)
{
    enum { HAS_BUILD_ID = 1 << 14 }; /* Older headers lack its name. */
    char bytes[WISPI_MAX_BUILD_ID];
    wispi_builder id = wispi_build(bytes, sizeof bytes);
    bool has_id = record->header.misc & HAS_BUILD_ID;
    for (size_t i = 0; has_id && i < WISPI_MIN(record->id_size, sizeof record->id); i++)
        add_formatted(&id, "%02x", record->id[i]);
    process_mapping mapping = {record->start,       record->start + record->size,
                               record->file_offset, has_id ? 0 : record->inode,
                               record->path,        .is_code = true};
    map_code(self->session, task->process, task->tid, &mapping, id.size ? bytes : NULL);
}

void count_time(perf_follower *self, sampled_task *task, uint64_t now)
{
    followed_task *followed = follower_of(task);
    uint64_t ns = followed->switched_ns ? now - WISPI_MIN(followed->counted_ns, now) : 0;
    bool is_long = 2 * (now - WISPI_MIN(followed->switched_ns, now)) >= 3 * self->session->tick_ns;
    bool is_paused = was_paused(self->session, now);
    if (task->is_on_core) {
        followed->cpu_ns += ns;
        self->short_ones.all_ns += (double)ns;
        task->unwritten_cpu_ns += is_paused ? 0 : ns;
    } else if (!is_paused && !(followed->is_blocked && task->wait.stack && is_long)) {
        return;
    } else if (!is_paused) {
        extend_wait(task, ns, now);
    }
    followed->counted_ns = WISPI_MAX(followed->counted_ns, now);
}

/* The chance that a tick falls in a short wait. They come 0.5 to 1.5 of their mean apart. */
static double chance_of_tick(double length)
{
    return length <= 0.5 ? length : length - (length - 0.5) * (length - 0.5) / 2;
}

static void end_blocking(perf_follower *self, sampled_task *task, uint64_t ns)
{
    followed_task *followed = follower_of(task);
    uint64_t tick_ns = self->session->tick_ns;
    /* If we looked after this, we saw its next wait. */
    bool was_seen = task->wait.stack && followed->looked_ns <= ns;
    if (was_seen)
        count_time(self, task, ns);
    uint64_t left = followed->switched_ns && !was_paused(self->session, ns)
                        ? ns - WISPI_MIN(followed->counted_ns, ns)
                        : 0;
    task->wait_debt_ns += (int64_t)left;
    if (was_seen && left)
        extend_wait(task,
                    weigh(&task->wait_debt_ns,
                          (uint64_t)((double)left / chance_of_tick((double)left / (double)tick_ns)),
                          tick_ns),
                    ns);
    if (was_seen)
        end_wait(&self->session->log, task);
    followed->is_blocked = false;
}

/* Any record of a thread shows that it runs there. */
static void note_running(perf_follower *self, sampled_task *task, uint32_t core, uint64_t ns)
{
    followed_task *followed = follower_of(task);
    if (followed->is_blocked)
        end_blocking(self, task, ns);
    if (!task->is_on_core || task->core != core || !followed->switched_ns)
        followed->switched_ns = followed->counted_ns = ns;
    followed->cores |= UINT64_C(1) << core % 64;
    put_on_core(&self->session->tasks, task, core, ns);
}

static void note_switch_out(perf_follower *self, sampled_task *task, bool is_preempted, uint64_t ns)
{
    followed_task *followed = follower_of(task);
    count_time(self, task, ns);
    take_off_core(&self->session->tasks, task, is_preempted ? WISPI_PREEMPTED : WISPI_BLOCKED, ns);
    if (followed->looked_ns < ns)
        end_wait(&self->session->log, task);
    followed->switched_ns = followed->counted_ns = ns;
    followed->is_blocked = !is_preempted;
    followed->was_looked_at = task->wait.stack;
}

/* Each core keeps the part of a period that was left there. That time goes to the last sample. */
void end_followed_task(perf_follower *self, sampled_task *task, uint64_t ns)
{
    sampling_session *session = self->session;
    followed_task *followed = follower_of(task);
    count_time(self, task, ns);
    uint64_t most = followed->last_period_ns * (uint64_t)__builtin_popcountll(followed->cores);
    uint64_t left =
        WISPI_MIN(followed->cpu_ns - WISPI_MIN(followed->sampled_ns, followed->cpu_ns), most);
    if (left && followed->last_stack && followed->cpu_ns < 50 * left)
        observe(&session->log, WISPI_SAMPLE, ns, task->number,
                (wispi_value[]){wispi_uint(followed->last_stack), wispi_uint(left)}, 2);
    note_ended_task(&self->short_ones, followed->cpu_ns, session->request.period_ns);
    if (followed->watched && followed->cpu_ns < 2 * (uint64_t)session->request.period_ns)
        self->last_spawner = followed->watched;
    take_off_core(&session->tasks, task, WISPI_TASK_ENDED, ns);
    *wispi_map_at(&self->ended, task->tid) = true;
    end_task(&session->tasks, task, ns);
}

static sampled_task *begin_followed_task(perf_follower *self, sampled_process *process,
                                         uint32_t tid, const char *name, uint32_t watched,
                                         uint64_t ns)
{
    sampled_task *old = task_with(&self->session->tasks, tid);
    process->live_threads++; /* So that it outlasts the old one, whose end was lost. */
    if (old)
        end_followed_task(self, old, ns);
    process->live_threads--;
    if (wispi_map_get(&self->ended, tid))
        wispi_map_remove(&self->ended, tid);
    sampled_task *task = begin_task(&self->session->tasks, process, tid, name, ns);
    follower_of(task)->watched = watched;
    return task;
}

static void take_fork(perf_follower *self, sampled_task *parent, const fork_record *child,
                      uint64_t ns)
{
    sampled_process *process = parent->process;
    sampled_task *listed = task_with(&self->session->tasks, child->tid);
    /* While we attach, /proc may have told of it first. */
    if (listed && !follower_of(listed)->watched) {
        follower_of(listed)->watched = follower_of(parent)->watched;
        return;
    }
    if (child->pid != process->pid)
        process = new_process(child->pid, process->pid, process);
    begin_followed_task(self, process, child->tid, parent->name, follower_of(parent)->watched, ns);
}

/* Any thread may have called it, and takes the process's id for its own. */
static void take_exec(perf_follower *self, const name_record *record, uint64_t ns, uint32_t core)
{
    sampled_tasks *tasks = &self->session->tasks;
    const sampled_process *old = process_with(tasks, record->pid);
    sampled_process *process =
        new_process(record->pid, old ? old->parent_pid : (uint32_t)getpid(), NULL);
    uint32_t watched = 1;
    process->age_rank = old ? old->age_rank : 0;
    for (size_t i = tasks->live.count; i--;) {
        if (live_task(tasks, i)->process->pid == record->pid) {
            watched = follower_of(live_task(tasks, i))->watched;
            end_followed_task(self, live_task(tasks, i), ns);
        }
    }
    snprintf(process->program, sizeof process->program, "%s", record->name);
    note_running(self, begin_followed_task(self, process, record->pid, record->name, watched, ns),
                 core, ns);
}

/* Returns NULL if it has ended. One whose start was lost begins now. */
static sampled_task *task_of(perf_follower *self, perf_origin origin)
{
    sampled_task *task = task_with(&self->session->tasks, origin.tid);
    thread_status status = {0};
    if (task || (int32_t)origin.tid <= 0 || wispi_map_get(&self->ended, origin.tid))
        return task;
    sampled_process *process = process_with(&self->session->tasks, origin.pid);
    read_status(origin.tid, &status);
    if (!process) {
        process = new_process(origin.pid, status.parent_pid,
                              process_with(&self->session->tasks, status.parent_pid));
        learn_program(process, status.name);
    }
    return begin_followed_task(self, process, origin.tid, status.name, 1, origin.ns);
}

void take_loss(perf_follower *self, uint64_t count)
{
    count_lost(&self->session->log.chunks, count);
    self->told_lost += count;
    EACH (sampled_task *, task, self->session->tasks.live)
        if (!follower_of(*task)->is_blocked)
            follower_of(*task)->switched_ns = 0;
}

static void take_record_of(perf_follower *self, sampled_task *task,
                           const struct perf_event_header *header, uint64_t ns)
{
    const void *record = header;
    if (header->type == PERF_RECORD_SAMPLE)
        take_sample(self, task, record);
    else if (header->type == PERF_RECORD_MMAP2)
        take_mapping(self, task, record);
    else if (header->type == PERF_RECORD_FORK)
        take_fork(self, task, record, ns);
    else if (header->type == PERF_RECORD_EXIT)
        end_followed_task(self, task, ns);
    else if (header->type == PERF_RECORD_SWITCH && header->misc & PERF_RECORD_MISC_SWITCH_OUT)
        note_switch_out(self, task, header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, ns);
}

static void take_record(void *context, const struct perf_event_header *header, perf_origin origin,
                        uint32_t core)
{
    perf_follower *self = context;
    const void *record = header;
    const name_record *naming = record;
    sampled_task *task;
    if (header->type == PERF_RECORD_LOST) {
        take_loss(self, ((const lost_record *)record)->count);
    } else if (header->type == PERF_RECORD_THROTTLE) { /* At least one sample is not taken. */
        count_lost(&self->session->log.chunks, 1);
    } else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
        take_exec(self, naming, origin.ns, core);
    } else if (header->type == PERF_RECORD_COMM) { /* One thread may name another. */
        if ((task = task_of(self, (perf_origin){naming->pid, naming->tid, origin.ns})))
            rename_task(&self->session->tasks, task, naming->name);
    } else if ((task = task_of(self, origin))) {
        note_running(self, task, core, origin.ns);
        take_record_of(self, task, header, origin.ns);
    }
}

void take_perf_records(perf_follower *self)
{
    drain_perf_rings(&self->rings, take_record, self);
}

#endif
