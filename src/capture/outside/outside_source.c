#include "capture/outside/outside_source.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "capture/outside/watched_tasks.h"
#include "capture/proc/transfers.h"
#include "capture/sampling/listed_code.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXEC_NS = 200 * MILLISECOND };

/* Returns whether we still trace it. */
static bool attend_to(outside_source *self, uint32_t tid, bool must_go)
{
    sampled_task *task = task_with(&self->session->tasks, tid);
    watched_task *watch = watch_of(task);
    if (watch->is_held) {
        watch->is_held = !release_thread(watch->stop, must_go);
    } else {
        stop_progress progress = check_stop(watch->stop);
        if (progress == STOP_PENDING)
            return true;
        if (progress == STOP_MADE && watch->stop->tid == tid)
            take_sample(self, task);
        else if (progress == STOP_MADE)
            watch->is_held = !release_thread(watch->stop, must_go);
        watch = watch_of(task_with(&self->session->tasks, tid));
    }
    if (watch->is_held)
        return true;
    free(watch->stop);
    watch->stop = NULL;
    return false;
}

static void attend_to_stops(outside_source *self, bool must_go)
{
    uint32_t *tids = self->traced.items;
    for (size_t i = self->traced.count; i--;)
        if (!attend_to(self, tids[i], must_go))
            tids[i] = tids[--self->traced.count];
}

static void ask_to_stop(outside_source *self, sampled_task *task, bool was_displaced)
{
    sampling_session *session = self->session;
    if (task->process->has_leak_checker && !session->request.is_one_look) {
        note_refusal(session, task);
        return;
    }
    thread_stop *stop = allocate(1, sizeof *stop);
    watch_of(task)->asked_ns = wispi_os_monotonic_ns();
    int error = request_stop(stop, task->process->pid, task->tid);
    /* One refusal may only mean that another thread is taking this one's id. */
    bool was_refused = watch_of(task)->was_refused;
    watch_of(task)->was_refused = error == EPERM;
    if (!error) {
        watch_of(task)->stop = stop;
        watch_of(task)->was_displaced = was_displaced;
        *WISPI_PUSH(uint32_t, self->traced) = task->tid;
        return;
    }
    free(stop);
    if (error == EPERM && was_refused)
        note_refusal(session, task);
}

/* A thread that was there before us is known from now on, and a new one from its start. */
static void meet(outside_source *self, sampled_task *task, uint64_t now)
{
    watched_task *watch = watch_of(task);
    watch->is_known = true;
    watch->exec_after_ns = task->since_ns;
    watch->looked_ns = now - (self->has_begun ? self->tick_ns : 0);
    watch->busy_share = self->has_begun || !self->session->request.pid ? 2 * QUIET_SHARE : 0;
    if (!self->has_begun && self->session->request.pid)
        read_times(&task->files, &watch->times);
    else /* It began halfway between two ticks, on average. */
        task->wait_debt_ns -= (int64_t)self->tick_ns / 2;
}

/* Most threads are named soon after they start, or before a long wait. */
static void look_at_name(outside_source *self, sampled_task *task, uint64_t now)
{
    watched_task *watch = watch_of(task);
    char name[THREAD_NAME_SIZE + 1];
    uint64_t age = watch->named_ns - WISPI_MIN(task->since_ns, watch->named_ns);
    if (now - watch->named_ns < WISPI_MIN(age / 4, NAME_NS) &&
        (watch->named_ns >= watch->ran_ns || now - watch->ran_ns < NAP_NS))
        return;
    watch->named_ns = now;
    int64_t size = read_proc(name, sizeof name, "%u/task/%u/comm", task->process->pid, task->tid);
    if (size <= 0)
        return;
    name[size - 1] = 0;
    rename_task(&self->session->tasks, task, name);
}

/* Returns false if the thread is gone. */
static bool look_at(outside_source *self, sampled_task *task, uint64_t now)
{
    sampling_session *session = self->session;
    watched_task *watch = watch_of(task);
    thread_times times = watch->times;
    system_call call;
    /* We may be finishing its write, or it has to finish a call before it can stop. */
    if (watch->stop && (look_at_thread(&task->files, &call) != SEEN_BLOCKED ||
                        was_paused(session, now) || (!watch->is_held && has_stopped(watch->stop))))
        return true;
    bool has_times = read_times(&task->files, &times), is_paused = was_paused(session, now);
    bool has_run = !has_times || !times.turns || times.turns != watch->times.turns ||
                   times.run_ns != watch->times.run_ns;
    if (task->wait.stack && !has_run && !is_paused && !watch->is_held) {
        uint64_t ns = take_stock(self, task, &times, now).wall_ns;
        task->wait_debt_ns -= (int64_t)ns;
        extend_wait(task, ns, now);
        look_at_name(self, task, now);
        return true;
    }
    watch->ran_ns = now;
    end_wait(&session->log, task);
    sighting seen = watch->stop ? SEEN_BLOCKED : look_at_thread(&task->files, &call);
    if (seen == SEEN_GONE)
        return false;
    if (seen == SEEN_FORBIDDEN)
        note_refusal(session, task);
    look_at_name(self, task, now);
    if (seen == SEEN_RUNNING && !is_paused) {
        /* If it has had no core since we last stopped it, it has done nothing new. */
        watch->asked_turns = times.turns;
        if (!watch->is_visited && (has_run || !watch->was_stopped))
            ask_to_stop(self, task, false);
        if (watch->stop || !has_run)
            return true;
    }
    uint64_t ns = take_stock(self, task, &times, now).wall_ns;
    if (seen == SEEN_BLOCKED && !is_paused)
        take_wait(self, task, &call,
                  session->request.is_one_look ? 1
                  : has_times ? weigh(&task->wait_debt_ns, ns, WISPI_MAX(ns, session->tick_ns))
                              : ns,
                  now);
    return true;
}

static void await_stops(outside_source *self, uint64_t ns)
{
    self->polled.count = 0;
    *WISPI_PUSH(struct pollfd, self->polled) =
        (struct pollfd){.fd = self->stop_signal, .events = POLLIN};
    EACH (uint32_t, tid, self->traced) {
        const thread_stop *stop = watch_of(task_with(&self->session->tasks, *tid))->stop;
        if (stop->rest)
            *WISPI_PUSH(struct pollfd, self->polled) = what_transfer_awaits(stop->rest);
    }
    ppoll(self->polled.items, self->polled.count,
          &(struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)}, NULL);
    clear_stop_signal(self->stop_signal);
}

static void see_stops_through(outside_source *self, uint64_t until_ns)
{
    for (uint64_t now; self->traced.count && (now = wispi_os_monotonic_ns()) < until_ns;) {
        await_stops(self, until_ns - now);
        attend_to_stops(self, false);
    }
}

/* One that has blocked was in that call when our timer came, unless we had to wait for the core. */
static void sample_displaced(outside_source *self, uint64_t now)
{
    sampled_task *task = was_paused(self->session, now) ? NULL : find_displaced(self);
    system_call call;
    if (!task || watch_of(task)->stop)
        return;
    sighting seen = look_at_thread(&task->files, &call);
    if (seen == SEEN_RUNNING) {
        ask_to_stop(self, task, true);
        see_stops_through(self, now + USUAL_STOP_NS);
    } else if (seen == SEEN_BLOCKED && was_prompt(self)) {
        take_blocked_sample(self, task, &call, now);
    }
}

/* A first thread seems to be gone while another calls exec and takes its id. */
static bool may_be_replaced(uint32_t pid)
{
    wispi_array tids = {0};
    thread_status status;
    list_threads(pid, &tids);
    bool has_others = tids.count > 1;
    wispi_array_free(&tids);
    return has_others || (read_status(pid, &status) && status.has_memory);
}

static void tick(sample_source *source, uint64_t now)
{
    outside_source *self = (outside_source *)source;
    sampled_tasks *tasks = &self->session->tasks;
    bool is_one_look = self->session->request.is_one_look;
    size_t turns = is_one_look ? 1 : self->quiet_count / QUIET_LOOKS_PER_TICK + 1;
    self->tick_ns = now - self->last_tick_ns;
    self->last_tick_ns = now;
    self->ticks++;
    self->quiet_count = 0;
    sample_displaced(self, now);
    self->hosts.count = 0;
    if (!is_one_look)
        find_new_tasks(&self->finder, self->session, now);
    for (size_t i = tasks->live.count; i--;) {
        sampled_task *task = live_task(tasks, i);
        if (!watch_of(task)->is_known)
            meet(self, task, now);
        bool is_quiet = watch_of(task)->busy_share < QUIET_SHARE;
        self->quiet_count += is_quiet;
        consider_visiting(self, task, is_quiet);
        if (is_quiet && (self->ticks + task->number) % turns)
            continue;
        if (!look_at(self, task, wispi_os_monotonic_ns()) &&
            !(task->tid == task->process->pid && now - watch_of(task)->looked_ns < EXEC_NS &&
              may_be_replaced(task->tid)))
            end_task(tasks, task, now);
        if (self->traced.count) /* One that has stopped must not wait for all the others. */
            attend_to_stops(self, false);
    }
}

static void rest(sample_source *source, uint64_t until_ns)
{
    outside_source *self = (outside_source *)source;
    see_stops_through(self, WISPI_MIN(wispi_os_monotonic_ns() + USUAL_STOP_NS, until_ns));
    plan_visit(self);
    see_stops_through(self, until_ns);
    sleep_until(until_ns);
}

static void begin(sample_source *source)
{
    outside_source *self = (outside_source *)source;
    sampled_tasks *tasks = &self->session->tasks;
    self->last_tick_ns = wispi_os_monotonic_ns();
    open_visits(self);
    open_task_finder(&self->finder, self->opened_ns);
    if (self->session->request.is_one_look)
        find_all_tasks(self->session, self->last_tick_ns);
    else
        find_new_tasks(&self->finder, self->session, self->last_tick_ns);
    EACH (sampled_task *, task, tasks->live)
        meet(self, *task, self->last_tick_ns);
    self->quiet_count = tasks->live.count;
    self->has_begun = true;
}

static void settle(sample_source *source, uint64_t now)
{
    (void)source, (void)now;
}

/* A thread that has yet to stop is released by the kernel when ours ends. */
static void end(sample_source *source)
{
    outside_source *self = (outside_source *)source;
    uint64_t now = wispi_os_monotonic_ns();
    see_stops_through(self, now + LAST_STOPS_NS);
    attend_to_stops(self, true);
    attend_to_stops(self, true); /* The first may have begun a transfer. */
    EACH (sampled_task *, task, self->session->tasks.live) {
        watch_of(*task)->named_ns = 0;
        look_at_name(self, *task, now);
        free(watch_of(*task)->stop);
    }
    close_visits(self);
    close_task_finder(&self->finder);
    close(self->stop_signal);
    wispi_array_free(&self->traced);
    wispi_array_free(&self->polled);
    free(self);
}

/* Our own children may be looked at wherever ptrace is allowed at all. */
static bool may_look(const sampling_session *session, const char *why, work_status *status)
{
    uint32_t pid = session->request.pid;
    wispi_array tids = {0};
    bool is_forbidden = false;
    if (pid)
        list_threads(pid, &tids);
    for (size_t i = 0; i < tids.count && i < 2; i++) {
        thread_files files = {.pid = pid, .tid = *WISPI_AT(uint32_t, tids, i)};
        system_call call;
        is_forbidden = look_at_thread(&files, &call) == SEEN_FORBIDDEN;
        close_thread_files(&files);
    }
    wispi_array_free(&tids);
    if (is_forbidden) {
        char *cause = explain_refusal(pid);
        set_error(status, "cannot look into process %u: %s", pid, cause);
        free(cause);
    } else if (!can_trace()) {
        set_error(status,
                  "cannot sample, because %s%sptrace is refused (%s); a container needs --cap-add "
                  "SYS_PTRACE",
                  why, *why ? ", and " : "", strerror(errno));
    }
    return !should_stop(status);
}

sample_source *open_outside_source(sampling_session *session, const char *why, work_status *status)
{
    if (!may_look(session, why, status))
        return NULL;
    outside_source *self = allocate(1, sizeof *self);
    *self = (outside_source){.source = {begin, tick, settle, rest, end},
                             .session = session,
                             .stop_signal = open_stop_signal(),
                             .own_mark = read_exec_mark((uint32_t)getpid()),
                             .opened_ns = wispi_os_monotonic_ns()};
    session->tick_ns = session->request.period_ns;
    session->tasks.state_size = sizeof(watched_task);
    session->outcome->is_from_outside = true;
    snprintf(session->outcome->method, sizeof session->outcome->method,
             "at %.0f Hz from outside, with no context switches%s%s",
             1e9 / session->request.period_ns, *why ? ", because " : "", why);
    return &self->source;
}

#endif
