#include "base/parallel.h"

#include "base/memory.h"
#include "base/stage.h"
#include "base/status.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct pool {
    void (*run)(void *context, size_t worker, size_t job);
    void *context;
    work_status *status;
    size_t jobs;
    atomic_size_t next_job, next_worker;
} pool;

static void *work(void *context)
{
    pool *shared = context;
    size_t worker = shared->next_worker++, job;
    work_for(shared->status);
    while ((job = shared->next_job++) < shared->jobs) {
        begin_stage("job");
        shared->run(shared->context, worker, job);
        end_stage();
    }
    return NULL;
}

void run_jobs(size_t workers, size_t jobs, void (*run)(void *context, size_t worker, size_t job),
              void *context)
{
    pool shared = {.run = run, .context = context, .status = current_work(), .jobs = jobs};
    pthread_t *threads = allocate(workers, sizeof *threads);
    size_t started = 0;
    while (started + 1 < workers && !pthread_create(threads + started, NULL, work, &shared))
        started++;
    work(&shared);
    while (started)
        pthread_join(threads[--started], NULL);
    free(threads);
}
