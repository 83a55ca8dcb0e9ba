#include "capture/sampling/sampler.h"

#include "base/memory.h"
#include "base/system.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include "capture/outside/outside_source.h"
#include "capture/perf/perf_source.h"
#include "capture/sampling/jit_names.h"
#include "capture/sampling/random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MILLISECOND = 1000000,
    DEFAULT_FLUSH_NS = 100 * MILLISECOND,
    AWAITED_FLUSH_NS = 20 * MILLISECOND
};
enum { MAX_HANDLES = 1 << 20 };

struct sampler {
    sampling_session session;
    sample_source *source;
    pthread_t thread;
    atomic_bool is_told_to_end, has_ended;
    /* The CPU time of all the processes together, as it was at first and at most. */
    uint64_t first_total_ns, last_total_ns;
};

sampler *open_sampler(const sampling_request *request, sampling_outcome *outcome,
                      work_status *status)
{
    sampler *self = allocate(1, sizeof *self);
    sampling_session *session = &self->session;
    char why[160] = "";
    *outcome = (sampling_outcome){0};
    *session = (sampling_session){.request = *request,
                                  .outcome = outcome,
                                  .root = request->pid,
                                  .log.code = &session->code,
                                  .tasks.log = &session->log};
    if (request->pid) /* A program that we start must not inherit this. */
        allow_open_files(MAX_HANDLES);
    open_code_map(&session->code);
    if (!request->is_one_look)
        self->source = open_perf_source(session, why, sizeof why, status);
    if (!self->source && !should_stop(status))
        self->source = open_outside_source(session, why, status);
    if (self->source)
        return self;
    close_code_map(&session->code);
    free(self);
    return NULL;
}

/* Without these, the kernel would often let a busy thread finish its turn first, and we would see
 * it mostly when it has just blocked. A kernel before 6.12 ignores the length of our turns. */
static void ask_to_wake_promptly(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t turn_ns, deadline, period;
    } wishes = {0};
    prctl(PR_SET_TIMERSLACK, 1L);
    if (syscall(SYS_sched_getattr, 0, &wishes, sizeof wishes, 0) || wishes.policy != SCHED_OTHER)
        return;
    wishes.turn_ns = MILLISECOND / 10;
    syscall(SYS_sched_setattr, 0, &wishes, 0);
}

/* A child that is waited for between two readings is missed this time, but never counted twice,
 * since parents are read first. */
static uint64_t total_cpu_ns(const sampling_session *session)
{
    wispi_array processes = {0};
    struct rusage ended;
    uint64_t total = 0;
    if (!session->request.pid && !getrusage(RUSAGE_CHILDREN, &ended))
        total = (uint64_t)(ended.ru_utime.tv_sec + ended.ru_stime.tv_sec) * 1000 * MILLISECOND +
                (uint64_t)(ended.ru_utime.tv_usec + ended.ru_stime.tv_usec) * 1000;
    EACH (sampled_task *, task, session->tasks.live)
        if ((*task)->tid == (*task)->process->pid)
            wispi_heap_push(&processes, (*task)->process->age_rank, 0, (*task)->tid);
    while (processes.count)
        total += cpu_ns_with_children((uint32_t)wispi_heap_pop(&processes).item);
    wispi_array_free(&processes);
    return total;
}

static void flush(sampler *self, uint64_t now)
{
    sampling_session *session = &self->session;
    self->source->settle(self->source, now);
    EACH (sampled_task *, task, session->tasks.live) {
        flush_wait(&session->log, *task);
        write_cpu_time(&session->tasks, *task, now);
        if ((*task)->tid == (*task)->process->pid)
            find_jit_map(&session->code, (*task)->process);
    }
    flush_kernel_events(&session->log);
}

static void note_total(sampler *self)
{
    uint64_t total = total_cpu_ns(&self->session);
    self->last_total_ns = WISPI_MAX(self->last_total_ns, total);
}

/* Threads and processes can come and go unseen. The kernel's totals still have their time. */
static void finish(sampler *self)
{
    sampling_session *session = &self->session;
    uint64_t now = wispi_os_monotonic_ns();
    note_total(self);
    self->source->end(self->source);
    free_tasks(&session->tasks, now);
    uint64_t known = self->first_total_ns + session->tasks.written_cpu_ns;
    if (self->last_total_ns > known && session->tasks.last_number &&
        !session->request.is_one_look &&
        !WISPI_LOAD(&session->log.chunks.names->recording->page->probes.paused_ns))
        observe(&session->log, WISPI_CPU_TIME, now, 1,
                (wispi_value[]){wispi_uint(self->last_total_ns - known),
                                wispi_uint(WISPI_OF_ANY_THREAD)},
                2);
    flush_kernel_events(&session->log);
    self->has_ended = true;
}

/* Ticks come at uneven times, so that they keep step with no rhythm of the program's. */
static uint64_t next_interval(uint64_t mean, uint64_t *random)
{
    return (uint64_t)((double)mean * (0.5 + next_random(random)));
}

static void *keep_sampling(void *context)
{
    enum { FLUSHES_PER_TOTAL = 5 };
    sampler *self = context;
    sampling_session *session = &self->session;
    const sampling_request *request = &session->request;
    uint64_t flush_ns = request->is_awaited ? AWAITED_FLUSH_NS : DEFAULT_FLUSH_NS;
    ask_to_wake_promptly();
    self->source->begin(self->source);
    self->first_total_ns = request->pid ? total_cpu_ns(session) : 0;
    uint64_t now = wispi_os_monotonic_ns(), flushed_ns = now, due_ns = now, random = now;
    uint64_t end_ns = request->duration_ns ? now + (uint64_t)request->duration_ns : UINT64_MAX;
    for (uint64_t flushes = 0;; now = wispi_os_monotonic_ns()) {
        bool is_last = self->is_told_to_end || now >= end_ns || request->is_one_look;
        self->source->tick(self->source, now);
        if (is_last || (request->pid && !session->tasks.live.count))
            break;
        if (now - flushed_ns >= flush_ns) {
            flush(self, flushed_ns = now);
            if (++flushes % FLUSHES_PER_TOTAL == 0)
                note_total(self);
        }
        /* However many threads there are, we rest for half of the time. */
        uint64_t done_ns = wispi_os_monotonic_ns();
        due_ns = WISPI_MAX(due_ns + next_interval(session->tick_ns, &random),
                           done_ns + WISPI_MIN(done_ns - now, session->tick_ns));
        self->source->rest(self->source, WISPI_MIN(due_ns, end_ns));
    }
    finish(self);
    return NULL;
}

void start_sampling(sampler *self, metadata_writer *writer, uint32_t pid, uint32_t ours)
{
    sampling_session *session = &self->session;
    session->log.chunks.names = writer;
    session->root = pid;
    session->helper = ours;
    allow_open_files(MAX_HANDLES);
    store_fact(writer, WISPI_SAMPLING_FACT, session->outcome->method);
    if (session->request.event)
        store_fact(writer, WISPI_EVENT_FACT, session->request.event);
    int error = start_background_thread(&self->thread, keep_sampling, self);
    if (error)
        fail("cannot start a thread: %s", strerror(error));
}

bool has_sampling_ended(const sampler *self)
{
    return self->has_ended;
}

void stop_sampling(sampler *self)
{
    sampling_session *session = &self->session;
    sampling_outcome *outcome = session->outcome;
    self->is_told_to_end = true;
    pthread_join(self->thread, NULL);
    outcome->saw_code = session->code.file_keys.ends.count;
    if (outcome->refusals)
        store_fact(session->log.chunks.names, WISPI_REFUSAL_FACT, outcome->refusal);
    if (session->log.chunks.lost) {
        char *count = format_text("%" PRIu64, session->log.chunks.lost);
        store_fact(session->log.chunks.names, WISPI_SAMPLER_LOSS_FACT, count);
        free(count);
    }
    free_kernel_events(&session->log);
    free_target_finder(&session->targets);
    close_code_map(&session->code);
    wispi_array_free(&session->bytes);
    free(self);
}

#else

/* The commands refuse to sample before they come to these. */

sampler *open_sampler(const sampling_request *request, sampling_outcome *outcome,
                      work_status *status)
{
    (void)request, (void)outcome, (void)status;
    return NULL;
}

void start_sampling(sampler *self, metadata_writer *writer, uint32_t pid, uint32_t ours)
{
    (void)self, (void)writer, (void)pid, (void)ours;
}

bool has_sampling_ended(const sampler *self)
{
    return self;
}

void stop_sampling(sampler *self)
{
    (void)self;
}

#endif
