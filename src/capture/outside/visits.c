/* A stop that is asked for from another core takes some microseconds to arrive, and any system call
 * that ends meanwhile gets the sample. So a thread that makes many calls is sampled by visits: we
 * sleep on its core, and our own timer takes that core from it at a fair moment. */
#include "base/memory.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include "capture/outside/watched_tasks.h"
#include "capture/sampling/random.h"

#include <sys/syscall.h>
#include <unistd.h>

void open_visits(outside_source *self)
{
    self->own_files =
        (thread_files){.pid = (uint32_t)getpid(), .tid = (uint32_t)syscall(SYS_gettid)};
    self->random = self->opened_ns;
    if (!read_last_run(&self->own_files) ||
        sched_getaffinity(0, sizeof self->own_cores, &self->own_cores))
        CPU_ZERO(&self->own_cores);
}

void close_visits(outside_source *self)
{
    close_thread_files(&self->own_files);
    wispi_array_free(&self->hosts);
}

/* A visit often moves the thread to another core, so it is only for those that need it. */
void consider_visiting(outside_source *self, sampled_task *task, bool is_quiet)
{
    enum { PERIODS_OF_PATIENCE = 10 };
    watched_task *watch = watch_of(task);
    uint64_t patience = PERIODS_OF_PATIENCE * self->session->tick_ns * (self->hosts.count + 1);
    if (watch->unmet_ns > patience) /* On a crowded core, visits may keep missing it. */
        watch->call_share = 0;
    watch->is_visited = !is_quiet && !watch->cannot_be_visited && CPU_COUNT(&self->own_cores) &&
                        watch->call_share > (watch->is_visited ? 0.005 : 0.05);
    if (watch->is_visited)
        *WISPI_PUSH(uint32_t, self->hosts) = task->tid;
}

/* The busier a thread is, the more often it is drawn. */
static sampled_task *draw_host(outside_source *self)
{
    sampled_task *drawn = NULL;
    double sum = 0;
    EACH (uint32_t, tid, self->hosts) {
        sampled_task *task = task_with(&self->session->tasks, *tid);
        double share = task ? watch_of(task)->busy_share : 0;
        sum += share;
        drawn = next_random(&self->random) * sum < share ? task : drawn;
    }
    return drawn;
}

void plan_visit(outside_source *self)
{
    sampled_task *task = draw_host(self);
    size_t core = task ? read_last_core(&task->files) : SIZE_MAX;
    bool may_go = core < CPU_SETSIZE && CPU_ISSET(core, &self->own_cores);
    cpu_set_t only;
    CPU_ZERO(&only);
    if (may_go)
        CPU_SET(core, &only);
    else if (task)
        watch_of(task)->cannot_be_visited = true;
    if (may_go ? !self->host || core != (size_t)sched_getcpu() : self->host != 0)
        sched_setaffinity(0, sizeof only, may_go ? &only : &self->own_cores);
    self->host = may_go ? task->tid : 0;
    if (self->host)
        was_prompt(self);
}

bool was_prompt(outside_source *self)
{
    enum { PROMPT_NS = 15000 };
    thread_times times = {0};
    uint64_t before_ns = self->own_queued_ns;
    read_times(&self->own_files, &times);
    self->own_queued_ns = times.queued_ns;
    return times.queued_ns - before_ns < PROMPT_NS;
}

/* The scheduler notes the same time for the thread that leaves a core and the one that takes it. */
static sampled_task *if_displaced(outside_source *self, uint32_t tid, uint64_t arrival_ns)
{
    enum { TOLERANCE_NS = 1000 };
    sampled_task *task = task_with(&self->session->tasks, tid);
    return task && arrival_ns - read_last_run(&task->files) < TOLERANCE_NS ? task : NULL;
}

sampled_task *find_displaced(outside_source *self)
{
    enum { MAX_OTHERS = 8 };
    if (!self->host)
        return NULL;
    uint64_t arrival_ns = read_last_run(&self->own_files);
    sampled_task *found = if_displaced(self, self->host, arrival_ns);
    for (size_t i = 0; !found && i < WISPI_MIN(self->hosts.count, MAX_OTHERS); i++) {
        uint32_t tid = *WISPI_AT(uint32_t, self->hosts, (self->ticks + i) % self->hosts.count);
        found = tid == self->host ? NULL : if_displaced(self, tid, arrival_ns);
    }
    return found;
}

#endif
