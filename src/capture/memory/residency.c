#include "capture/memory/residency.h"

#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "base/system.h"
#include "capture/memory/pages.h"
#include "capture/proc/proc_files.h"
#include "recorder/storage/ring.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* Each kind of work rests so many times as long as it took. A sampled heap is that of a service in
 * production, so there all rests are longer. */
enum { LOOK_MS = 5, REST_PER_COST = 50, CENSUS_REST_PER_COST = 20, SLOWER_IF_SAMPLED = 20 };

typedef struct watched_process {
    uint32_t pid;
    uint64_t stored, counted; /* Its resident bytes at the last look that was stored, and census. */
    uint64_t next_census_ns;
    memory_look at_census;
    page_census census;
} watched_process;

struct residency_watch {
    metadata_writer *writer;
    uint32_t root, slowness, is_cancelled;
    pthread_t thread;
    wispi_array processes; /* watched_process */
    wispi_map known;       /* By id. */
};

static void find_processes(residency_watch *self)
{
    wispi_array pids = {0};
    *WISPI_PUSH(uint32_t, pids) = self->root;
    add_descendants(&pids);
    EACH (uint32_t, pid, pids)
        if (*pid != (uint32_t)getpid() && !(*wispi_map_at(&self->known, *pid))++)
            WISPI_PUSH(watched_process, self->processes)->pid = *pid;
    wispi_array_free(&pids);
}

static bool differs(uint64_t bytes, uint64_t before)
{
    return WISPI_MAX(bytes, before) - WISPI_MIN(bytes, before) > before / 128;
}

/* Returns false once it has ended. */
static bool look_at(const residency_watch *self, watched_process *process)
{
    thread_status status;
    if (!read_status(process->pid, &status))
        return false;
    memory_look look = {self->writer, status.own_pid, 0, wispi_os_monotonic_ns()};
    if (status.resident && differs(status.resident, process->stored))
        store_numbers(&look, MEMORY_RESIDENT, process->stored = status.resident, 0);
    if (status.resident <= process->counted || !differs(status.resident, process->counted) ||
        look.ns < process->next_census_ns)
        return true;
    page_census census = take_census(process->pid, self->writer->recording);
    uint64_t now = wispi_os_monotonic_ns();
    process->next_census_ns = now + (now - look.ns) * CENSUS_REST_PER_COST * self->slowness;
    if (census.runs[PAGES_ANONYMOUS].count) {
        store_census(&(memory_look){0}, &process->census);
        process->census = census;
        process->counted = status.resident;
        process->at_census = look;
        process->at_census.ns = now;
    }
    return true;
}

static void forget_process(residency_watch *self, watched_process *process)
{
    if (WISPI_LOAD(&self->writer->recording->was_truncated))
        process->at_census.writer = NULL;
    store_census(&process->at_census, &process->census);
    wispi_map_remove(&self->known, process->pid);
    *process = *WISPI_AT(watched_process, self->processes, --self->processes.count);
}

static void *keep_watch(void *context)
{
    residency_watch *self = context;
    uint64_t next_search_ns = 0;
    while (!WISPI_ACQUIRE(&self->is_cancelled) &&
           !WISPI_LOAD(&self->writer->recording->was_truncated)) {
        uint64_t start = wispi_os_monotonic_ns();
        if (start >= next_search_ns) {
            find_processes(self);
            uint64_t now = wispi_os_monotonic_ns();
            next_search_ns = now + (now - start) * REST_PER_COST * self->slowness;
        }
        for (size_t i = self->processes.count; i--;)
            if (!look_at(self, WISPI_AT(watched_process, self->processes, i)))
                forget_process(self, WISPI_AT(watched_process, self->processes, i));
        wispi_os_await_change(&self->is_cancelled, 0,
                              (LOOK_MS + (uint32_t)self->processes.count) * self->slowness);
    }
    return NULL;
}

/* A ring never overwrites what it has of this kind. */
residency_watch *watch_residency(metadata_writer *writer, uint32_t pid)
{
    residency_watch *self = allocate(1, sizeof *self);
    *self = (residency_watch){
        .writer = writer,
        .root = pid,
        .slowness = writer->recording->page->probes.heap_sample ? SLOWER_IF_SAMPLED : 1};
    if (!wispi_is_ring(writer->recording) &&
        !start_background_thread(&self->thread, keep_watch, self))
        return self;
    free(self);
    return NULL;
}

void stop_residency_watch(residency_watch *self)
{
    if (!self)
        return;
    WISPI_RELEASE(&self->is_cancelled, 1u);
    wispi_os_wake_all(&self->is_cancelled);
    pthread_join(self->thread, NULL);
    while (self->processes.count)
        forget_process(self, self->processes.items);
    wispi_array_free(&self->processes);
    wispi_map_free(&self->known);
    free(self);
}

#else

residency_watch *watch_residency(metadata_writer *writer, uint32_t pid)
{
    (void)writer, (void)pid;
    return NULL;
}

void stop_residency_watch(residency_watch *self)
{
    (void)self;
}

#endif
