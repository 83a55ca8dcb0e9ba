/* Turns what is seen of a thread into samples and waits, and keeps its accounts. */
#include "base/memory.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include "capture/outside/watched_tasks.h"
#include "capture/sampling/listed_code.h"

#include <sys/syscall.h>

interval take_stock(outside_source *self, sampled_task *task, const thread_times *times,
                    uint64_t now)
{
    watched_task *watch = watch_of(task);
    /* Another thread has called exec, and so taken this one's id. */
    if (times->run_ns < watch->times.run_ns || times->queued_ns < watch->times.queued_ns ||
        times->turns < watch->times.turns)
        watch->times = *times;
    interval passed = {now - WISPI_MIN(watch->looked_ns, now), times->run_ns - watch->times.run_ns,
                       times->queued_ns - watch->times.queued_ns,
                       times->turns - watch->times.turns};
    int64_t blocked = (int64_t)(passed.wall_ns - passed.run_ns - passed.queued_ns);
    if (watch->was_stopped && watch->stop && passed.turns == 1) { /* Only we held it up. */
        self->stop_cost_ns += (WISPI_MIN(blocked, MILLISECOND / 10) - self->stop_cost_ns) / 16;
        blocked = 0;
    } else if (watch->was_stopped) {
        blocked -= self->stop_cost_ns;
    }
    uint64_t age = now - WISPI_MIN(task->since_ns, now);
    uint64_t memory = WISPI_MIN(MEMORY_NS / 25 + age, MEMORY_NS);
    double weight = WISPI_MIN((double)passed.wall_ns / (double)memory, 1);
    watch->busy_share += ((double)passed.run_ns - watch->busy_share * (double)passed.wall_ns) *
                         weight / (double)WISPI_MAX(passed.wall_ns, 1);
    watch->times = *times;
    watch->looked_ns = now;
    watch->was_stopped = watch->stop;
    if (!was_paused(self->session, now)) {
        task->wait_debt_ns += blocked;
        task->unwritten_cpu_ns += passed.run_ns;
        watch->cpu_debt_ns += (int64_t)passed.run_ns;
        watch->unmet_ns = watch->is_visited ? watch->unmet_ns + passed.run_ns : 0;
    }
    return passed;
}

/* Only the first thread is left after exec, as a new task. */
static sampled_task *begin_again(outside_source *self, sampled_task *task, uint64_t mark)
{
    sampled_tasks *tasks = &self->session->tasks;
    watched_task kept = *watch_of(task);
    const sampled_process *old = task->process;
    sampled_process *process = new_process(old->pid, old->parent_pid, NULL);
    uint32_t tid = task->tid;
    process->age_rank = old->age_rank;
    process->exec_mark = mark;
    learn_program(process, task->name);
    end_task(tasks, task, kept.looked_ns);
    task = begin_task(tasks, process, tid, process->program, kept.exec_after_ns);
    *watch_of(task) = kept;
    watch_of(task)->named_ns = 0;
    return task;
}

/* Returns the stack's number, or zero. After an exec, the task is replaced. */
static uint32_t find_stack(outside_source *self, sampled_task **task, const copied_stack *copy)
{
    sampling_session *session = self->session;
    unwound_stack found;
    unwind_stack(session, *task, copy, &found);
    if (is_listing_stale(session, *task, &found)) {
        list_code(session, (*task)->process, (*task)->tid);
        /* Read any earlier, the mark could miss an exec that the listing has. */
        uint64_t mark = read_exec_mark((*task)->tid);
        if (mark && mark != (*task)->process->exec_mark && (*task)->tid == (*task)->process->pid &&
            (*task)->process->live_threads == 1) {
            *task = begin_again(self, *task, mark);
            list_code(session, (*task)->process, (*task)->tid);
        } else if (mark && mark != (*task)->process->exec_mark) { /* It has new threads already. */
            (*task)->process->exec_mark = mark;
            learn_program((*task)->process, (*task)->name);
        }
        unwind_stack(session, *task, copy, &found);
    }
    watch_of(*task)->exec_after_ns = watch_of(*task)->looked_ns;
    return found.count ? store_stack(&session->log, found.places, found.count) : 0;
}

/* Returns zero if the thread has gone on meanwhile, and so changed its stack. */
static uint32_t find_blocked_stack(outside_source *self, sampled_task **task,
                                   const system_call *call)
{
    copied_stack copy =
        copy_stack(self->session, *task, (frame_registers){.pc = call->pc, .sp = call->sp});
    return is_still_in(&(*task)->files, call) ? find_stack(self, task, &copy) : 0;
}

void take_wait(outside_source *self, sampled_task *task, const system_call *call, uint64_t ns,
               uint64_t now)
{
    uint32_t stack = find_blocked_stack(self, &task, call);
    begin_wait(&self->session->log, &self->session->targets, task, call, stack);
    if (stack)
        extend_wait(task, ns, now);
    else
        task->wait_debt_ns += (int64_t)ns;
}

/* The program that we start runs our own code until its exec. */
static bool is_still_ours(const outside_source *self, const sampled_task *task)
{
    return !self->session->request.pid && task->process->exec_mark == self->own_mark;
}

static void store_sample(outside_source *self, const sampled_task *task, uint32_t stack,
                         uint64_t ns, uint64_t now)
{
    if (stack && ns && !is_still_ours(self, task))
        observe(&self->session->log, WISPI_SAMPLE, now, task->number,
                (wispi_value[]){wispi_uint(stack), wispi_uint(ns)}, 2);
}

/* Only some visits meet a thread, so each that does stands for the mean CPU time between them. */
static uint64_t weigh_visit(watched_task *watch)
{
    watch->meetings += watch->meetings < 32;
    watch->meeting_ns += ((double)watch->unmet_ns - watch->meeting_ns) / watch->meetings;
    watch->unmet_ns = 0;
    return weigh(&watch->cpu_debt_ns, (uint64_t)watch->meeting_ns, (uint64_t)watch->meeting_ns);
}

static void note_stop_place(watched_task *watch, bool is_at_call)
{
    watch->call_share += (is_at_call - watch->call_share) / 32;
}

void take_blocked_sample(outside_source *self, sampled_task *task, const system_call *call,
                         uint64_t now)
{
    uint32_t stack = find_blocked_stack(self, &task, call);
    note_stop_place(watch_of(task), true);
    if (stack)
        store_sample(self, task, stack, weigh_visit(watch_of(task)), now);
}

/* Any other sample stands for the time since the last look, less the part spent waiting for a core.
 */
static uint64_t weigh_sample(const outside_source *self, watched_task *watch, interval passed)
{
    double on_core = passed.run_ns + passed.queued_ns
                         ? (double)passed.run_ns / (double)(passed.run_ns + passed.queued_ns)
                         : 1;
    return weigh(&watch->cpu_debt_ns, (uint64_t)((double)passed.wall_ns * on_core),
                 WISPI_MAX(passed.wall_ns, self->session->tick_ns));
}

/* A stopped thread stands still until we come to it, which on a busy machine may take long. That
 * time is neither its work nor its wait. */
static void leave_out_hold(watched_task *watch, const thread_times *times, uint64_t now)
{
    uint64_t active_ns =
        times->run_ns + times->queued_ns - watch->times.run_ns - watch->times.queued_ns;
    uint64_t stopped_ns = WISPI_MAX(watch->asked_ns, watch->looked_ns + active_ns) + USUAL_STOP_NS;
    watch->looked_ns += now - WISPI_MIN(stopped_ns, now);
}

void take_sample(outside_source *self, sampled_task *task)
{
    sampling_session *session = self->session;
    watched_task *watch = watch_of(task);
    thread_stop *stop = watch->stop;
    thread_times times = watch->times;
    copied_stack copy = copy_stack(session, task, registers_of(stop));
    bool has_times = read_times(&task->files, &times), is_at_call = call_of(stop).number >= 0;
    uint64_t now = wispi_os_monotonic_ns();
    watch->is_held = !release_thread(stop, false);
    copy.knows_fp = copy.has_moved_on = true;
    copy.spare = spare_register_of(stop);
    leave_out_hold(watch, &times, now);
    interval passed = take_stock(self, task, &times, now);
    if (stop->was_blocking && call_of(stop).number != SYS_restart_syscall)
        task->restarted_call = call_of(stop).number;
    note_stop_place(watch, is_at_call);
    /* It was only waiting for a core, after it was woken or had woken another. */
    bool was_off_core = stop->was_blocking || (is_at_call && times.turns != watch->asked_turns);
    if (was_off_core && !watch->was_displaced && !session->request.is_one_look)
        return;
    uint64_t ns = !has_times || session->request.is_one_look ? passed.wall_ns
                  : watch->was_displaced                     ? weigh_visit(watch)
                                                             : weigh_sample(self, watch, passed);
    uint32_t stack = find_stack(self, &task, &copy);
    store_sample(self, task, stack, ns, now);
}

#endif
