#include "capture/perf/perf_source.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "base/units.h"
#include "capture/perf/perf_records.h"
#include "capture/sampling/discovery.h"
#include "capture/sampling/listed_code.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MILLISECOND = 1000000,
    LOOKS_PER_TICK = 32,
    NEW_PERIOD_NS = 4 * MILLISECOND,
    MAX_ROUNDS = 16
};

typedef struct perf_source {
    sample_source source;
    perf_follower follower;
    size_t next_look; /* If not all can be looked at, they take turns. */
    uint64_t period_ns, period_set_ns;
    uint32_t hurried; /* The watched thread whose period that is, plus one. */
} perf_source;

static void look_at_wait(sampling_session *session, sampled_task *task)
{
    followed_task *followed = follower_of(task);
    system_call call;
    unwound_stack found;
    followed->looked_ns = wispi_os_monotonic_ns();
    sighting seen = look_at_thread(&task->files, &call);
    followed->was_looked_at = seen != SEEN_RUNNING;
    if (seen == SEEN_FORBIDDEN)
        note_refusal(session, task);
    if (seen != SEEN_BLOCKED)
        return;
    copied_stack copy = copy_stack(session, task, (frame_registers){.pc = call.pc, .sp = call.sp});
    /* If it has gone on meanwhile, the copy is of two stacks. */
    if (!(followed->was_looked_at = is_still_in(&task->files, &call)))
        return;
    unwind_stack(session, task, &copy, &found);
    begin_wait(&session->log, &session->targets, task, &call,
               found.count ? store_stack(&session->log, found.places, found.count) : 0);
}

static void look_at_waits(perf_source *self)
{
    sampling_session *session = self->follower.session;
    size_t count = session->tasks.live.count, looks = 0, step = 0;
    for (; step < count && looks < LOOKS_PER_TICK; step++) {
        sampled_task *task = live_task(&session->tasks, (self->next_look + step) % count);
        const followed_task *followed = follower_of(task);
        if (!followed->is_blocked || followed->was_looked_at || task->process->is_forbidden)
            continue;
        looks++;
        look_at_wait(session, task);
    }
    self->next_look += step;
}

static void adjust_period(perf_source *self, uint64_t now)
{
    perf_follower *follower = &self->follower;
    uint64_t usual = follower->session->request.period_ns;
    if (follower->session->request.event || !follower->last_spawner ||
        (self->period_ns != usual && now - self->period_set_ns < NEW_PERIOD_NS))
        return;
    uint64_t period = period_for_new_tasks(&follower->short_ones, usual);
    if (period == self->period_ns)
        return;
    if (self->hurried && self->hurried != follower->last_spawner)
        set_period(&follower->rings, self->hurried - 1, usual);
    set_period(&follower->rings, follower->last_spawner - 1, period);
    self->hurried = follower->last_spawner;
    self->period_ns = period;
    self->period_set_ns = now;
}

static void tick(sample_source *source, uint64_t now)
{
    perf_source *self = (perf_source *)source;
    take_perf_records(&self->follower);
    if (!was_paused(self->follower.session, now))
        look_at_waits(self);
    adjust_period(self, now);
}

/* A thread whose end was lost would otherwise seem to go on for ever. */
static void end_if_gone(perf_source *self, sampled_task *task, uint64_t now)
{
    system_call call;
    if (self->follower.told_lost && look_at_thread(&task->files, &call) == SEEN_GONE) {
        uint32_t tid = task->tid;
        take_perf_records(&self->follower);
        if ((task = task_with(&self->follower.session->tasks, tid)))
            end_followed_task(&self->follower, task, WISPI_MIN(follower_of(task)->counted_ns, now));
    }
}

static void settle(sample_source *source, uint64_t now)
{
    perf_source *self = (perf_source *)source;
    sampled_tasks *tasks = &self->follower.session->tasks;
    if (tasks->live.count)
        end_if_gone(self, live_task(tasks, now / MILLISECOND % tasks->live.count), now);
    EACH (sampled_task *, task, tasks->live)
        count_time(&self->follower, *task, now);
    fade_short_tasks(&self->follower.short_ones);
}

static void rest(sample_source *source, uint64_t until_ns)
{
    perf_source *self = (perf_source *)source;
    for (uint64_t now; (now = wispi_os_monotonic_ns()) < until_ns &&
                       await_perf_records(&self->follower.rings, until_ns - now);)
        take_perf_records(&self->follower);
}

/* Returns false if there was none to watch. */
static bool watch_listed_tasks(perf_follower *follower)
{
    sampling_session *session = follower->session;
    bool has_new = false;
    for (size_t i = session->tasks.live.count; i--;) {
        sampled_task *task = live_task(&session->tasks, i);
        if (follower_of(task)->watched)
            continue;
        int error = watch_thread(&follower->rings, task->tid);
        uint64_t now = wispi_os_monotonic_ns();
        if (error) {
            if (error != ESRCH)
                note_refusal(session, task);
            end_task(&session->tasks, task, now);
            continue;
        }
        has_new = true;
        *follower_of(task) = (followed_task){
            .watched = (uint32_t)(follower->rings.handles.count / follower->rings.rings.count),
            .is_blocked = true,
            .switched_ns = now,
            .counted_ns = now};
    }
    /* Code that is mapped from here on has its record. */
    EACH (sampled_task *, task, session->tasks.live)
        if (!(*task)->process->relist_ns)
            list_code(session, (*task)->process, (*task)->tid);
    return has_new;
}

/* A thread that starts while we attach inherits the events only if its parent had them by then. Its
 * record says so, and any other needs its own. */
static void begin(sample_source *source)
{
    perf_follower *follower = &((perf_source *)source)->follower;
    sampling_session *session = follower->session;
    bool has_new = session->request.pid;
    for (int round = 0; has_new && round < MAX_ROUNDS; round++) {
        find_all_tasks(session, wispi_os_monotonic_ns());
        sleep_until(wispi_os_monotonic_ns() + (round ? MILLISECOND : 0));
        take_perf_records(follower);
        has_new = watch_listed_tasks(follower);
    }
}

/* The kernel tells of a loss only with the next record that finds room. */
static void end(sample_source *source)
{
    perf_follower *follower = &((perf_source *)source)->follower;
    take_perf_records(follower);
    uint64_t dropped = count_dropped(&follower->rings);
    if (dropped > follower->told_lost)
        take_loss(follower, dropped - follower->told_lost);
    uint64_t now = wispi_os_monotonic_ns();
    EACH (sampled_task *, task, follower->session->tasks.live)
        count_time(follower, *task, now);
    close_perf_rings(&follower->rings);
    free_kernel_symbols(&follower->kernel);
    wispi_map_free(&follower->ended);
    free(source);
}

static void explain_failure(wispi_builder *why, const perf_rings *rings, int error)
{
    char level[16];
    read_proc(level, sizeof level, "sys/kernel/perf_event_paranoid");
    if (rings->lacks_memory)
        wispi_add(why, "the kernel would lock no memory for perf events (see ulimit -l)");
    else if (error == EMFILE)
        wispi_add(why, "perf events need a handle for each thread and core (see ulimit -n)");
    else if (error == EACCES && strtol(level, NULL, 10) > 2)
        wispi_add(why, "perf_event_open was refused (kernel.perf_event_paranoid is above 2)");
    else
        add_formatted(why, "perf_event_open was refused (%s)", strerror(error));
}

/* Returns 0 or an errno value. */
static int try_attaching(perf_rings *rings, uint32_t pid)
{
    enum { SPARE_HANDLES = 512 };
    wispi_array pids = {0}, tids = {0};
    *WISPI_PUSH(uint32_t, pids) = pid;
    add_descendants(&pids);
    EACH (uint32_t, each, pids)
        list_threads(*each, &tids);
    int error =
        tids.count * (rings->rings.count + 1) + SPARE_HANDLES > (size_t)sysconf(_SC_OPEN_MAX)
            ? EMFILE
            : ESRCH;
    for (size_t i = 0; i < tids.count && error == ESRCH; i++)
        error = may_watch_thread(rings, *WISPI_AT(uint32_t, tids, i));
    wispi_array_free(&pids);
    wispi_array_free(&tids);
    return error;
}

static void describe_method(const perf_follower *follower)
{
    const sampling_request *request = &follower->session->request;
    const struct perf_event_attr *event = &follower->rings.event;
    sampling_outcome *outcome = follower->session->outcome;
    wispi_builder text = wispi_build(outcome->method, sizeof outcome->method);
    add_formatted(&text, "at %.0f Hz with perf events and %u KiB of stack",
                  1e9 / request->period_ns, event->sample_stack_user / 1024);
    if (event->exclude_kernel)
        wispi_add(&text, request->event ? ", leaving out the kernel's"
                                        : ", leaving out time in the kernel");
}

static bool is_counted_in_kernel(const perf_counter *counter)
{
    return counter->type == PERF_TYPE_SOFTWARE &&
           (counter->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
            counter->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

sample_source *open_perf_source(sampling_session *session, char *why, size_t room,
                                work_status *status)
{
    const sampling_request *request = &session->request;
    const perf_counter *counter = request->event ? find_counter(request->event, status) : NULL;
    wispi_builder cause = wispi_build(why, room);
    perf_rings rings;
    if (should_stop(status))
        return NULL;
    int error = open_perf_rings(&rings, &(perf_wishes){request->period_ns, counter, request->pid});
    if (!error && request->pid)
        error = try_attaching(&rings, request->pid);
    if (error)
        explain_failure(&cause, &rings, error);
    if (counter && (error == ENOENT || error == EOPNOTSUPP || error == ENODEV))
        set_error(status,
                  "this machine cannot count %s, as is usual in a virtual one; page-faults needs "
                  "no hardware",
                  counter->name);
    else if (counter && error)
        set_error(status, "--event needs perf events, but %s", why);
    else if (counter && rings.event.exclude_kernel && is_counted_in_kernel(counter))
        set_error(status,
                  "%s happen in the kernel, which only root may sample unless "
                  "kernel.perf_event_paranoid is below 2",
                  counter->name);
    if (error || should_stop(status)) {
        close_perf_rings(&rings);
        return NULL;
    }
    perf_source *self = allocate(1, sizeof *self);
    *self = (perf_source){.source = {begin, tick, settle, rest, end},
                          .follower = {.session = session, .rings = rings},
                          .period_ns = request->period_ns};
    if (!rings.event.exclude_kernel)
        read_kernel_symbols(&self->follower.kernel, &session->code);
    session->tick_ns = WISPI_MIN(WISPI_MAX(request->period_ns, MILLISECOND), 10 * MILLISECOND);
    session->tasks.state_size = sizeof(followed_task);
    describe_method(&self->follower);
    return &self->source;
}

#endif
