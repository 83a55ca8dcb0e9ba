/* One question, answered on a thread of its own, beside any others. */
#ifndef SERVE_JOB_H
#define SERVE_JOB_H

#include "serve/api.h"

typedef struct route {
    const char *name;
    void (*answer)(api_call *call);
    bool is_slow; /* It may read the whole trace, so the timeline's questions go first. */
} route;

typedef struct api_job {
    const route *to;
    api_call call;
    work_status status;
    output out;
    wispi_array json;
    wispi_strings warnings;

    wispi_trace view, old_view;
    zoom_index index;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool has_thread, is_done;
} api_job;

/* Starts to answer. The trace, which may be NULL, and the parameters must last until the job is
 * freed. */
api_job *start_job(const route *to, const view_settings *settings, const viewed_trace *viewed,
                   wispi_array parameters, void *context);
/* Waits for at most this long. If it returns true, the status or the output holds the answer. */
bool await_job(api_job *job, int ms);
/* Waits for the job's thread, which ends soon if its status is cancelled. */
void free_job(api_job *job);

#endif
