#include "serve/job.h"

#include "base/memory.h"
#include "base/system.h"

#include <stdlib.h>
#include <time.h>

/* civetweb's own threads have stacks of 100 KiB, and an analysis takes nearly all of that. */
enum { LARGEST_ANSWER = 64 << 20, ANSWER_STACK = 8 << 20, NS_A_SECOND = 1000000000 };

static wispi_array copy_of(wispi_array array, size_t item_size)
{
    wispi_array copy = {0};
    append_items(&copy, item_size, array.items, array.count);
    return copy;
}

/* Gives the job a list of chunks of its own. A chunk that is not read, after an error or because
 * the job was cancelled, is marked as damaged, and other jobs must not believe that. */
static wispi_trace make_view(const wispi_trace *trace)
{
    wispi_trace view = *trace;
    view.chunks = copy_of(trace->chunks, sizeof(wispi_chunk));
    view.tracks = copy_of(trace->tracks, sizeof(wispi_track_info));
    return view;
}

static void free_view(wispi_trace *view)
{
    wispi_array_free(&view->chunks);
    wispi_array_free(&view->tracks);
}

static void answer_call(void *context)
{
    static const column columns[] = {{.key = "text"}};
    api_job *job = context;
    job->to->answer(&job->call);
    if (!job->warnings.ends.count || should_stop(&job->status))
        return;
    begin_table(&job->out, "warnings", columns, WISPI_COUNT(columns));
    for (uint32_t i = 0; i < job->warnings.ends.count; i++)
        put_row(&job->out, &TEXT_CELL(wispi_string_at(&job->warnings, i)));
    end_table(&job->out);
}

static void *run_job(void *context)
{
    api_job *job = context;
    char failure[LONGEST_MESSAGE];
    work_for(&job->status);
    if (job->to->is_slow)
        lower_priority();
    if (!try_quietly(answer_call, job, failure))
        set_error(&job->status, "%s", failure);
    if (job->json.count > LARGEST_ANSWER)
        set_error(&job->status, "the answer is larger than the limit of 64 MiB; ask for less");
    pthread_mutex_lock(&job->lock);
    job->is_done = true;
    pthread_cond_signal(&job->ended);
    pthread_mutex_unlock(&job->lock);
    return NULL;
}

api_job *start_job(const route *to, const view_settings *settings, const viewed_trace *viewed,
                   wispi_array parameters, void *context)
{
    api_job *job = allocate(1, sizeof *job);
    pthread_attr_t attributes;
    if (viewed) {
        job->view = make_view(&viewed->trace);
        job->index = viewed->index;
    }
    job->index.trace = &job->view;
    if (settings->old && to->is_slow)
        job->old_view = make_view(settings->old);
    job->to = to;
    job->status.is_quiet = true;
    job->out = (output){.format = AS_JSON,
                        .memory = &job->json,
                        .memory_limit = LARGEST_ANSWER,
                        .warnings = &job->warnings};
    job->call = (api_call){.settings = settings,
                           .viewed = viewed,
                           .trace = &job->view,
                           .index = &job->index,
                           .old = settings->old && to->is_slow ? &job->old_view : NULL,
                           .parameters = {parameters, &job->status},
                           .status = &job->status,
                           .out = &job->out,
                           .context = context};
    pthread_mutex_init(&job->lock, NULL);
    pthread_cond_init(&job->ended, NULL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, ANSWER_STACK);
    int error = pthread_create(&job->thread, &attributes, run_job, job);
    pthread_attr_destroy(&attributes);
    job->has_thread = !error;
    if (error)
        set_error(&job->status, "cannot start a thread: %s", strerror(error));
    return job;
}

bool await_job(api_job *job, int ms)
{
    struct timespec due;
    clock_gettime(CLOCK_REALTIME, &due);
    int64_t ns = due.tv_nsec + ms * INT64_C(1000000);
    due.tv_sec += (time_t)(ns / NS_A_SECOND);
    due.tv_nsec = (long)(ns % NS_A_SECOND);
    pthread_mutex_lock(&job->lock);
    while (job->has_thread && !job->is_done &&
           !pthread_cond_timedwait(&job->ended, &job->lock, &due))
        continue;
    bool is_done = job->is_done || !job->has_thread;
    pthread_mutex_unlock(&job->lock);
    return is_done;
}

void free_job(api_job *job)
{
    if (job->has_thread)
        pthread_join(job->thread, NULL);
    pthread_cond_destroy(&job->ended);
    pthread_mutex_destroy(&job->lock);
    free_view(&job->view);
    free_view(&job->old_view);
    wispi_strings_free(&job->warnings);
    wispi_array_free(&job->json);
    free(job);
}
