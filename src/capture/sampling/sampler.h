/* Samples a program and all that it starts into a trace, on a thread of its own. */
#ifndef SAMPLING_SAMPLER_H
#define SAMPLING_SAMPLER_H

#include "base/status.h"
#include "writer/metadata.h"

typedef struct sampler sampler;

typedef struct sampling_request {
    uint32_t period_ns;  /* The CPU time between samples, or zero for none. */
    const char *event;   /* A perf event to count in place of time, or NULL. */
    uint32_t pid;        /* To attach to, or zero for what this thread is about to start. */
    bool is_awaited;     /* Someone is reading the file as it grows. */
    bool is_one_look;    /* Take each thread's stack once, from outside. */
    int64_t duration_ns; /* Zero for no limit. */
} sampling_request;

typedef struct sampling_outcome {
    bool is_from_outside;
    char method[320]; /* How, and why so: words that follow "sampled". */
    /* The rest is known once it has stopped. */
    bool saw_code;
    size_t refusals;   /* Processes that we could not look into. */
    char refusal[320]; /* The first of them, and why. */
} sampling_outcome;

/* Chooses the method and gets it ready. This comes before the trace is made, so that a refusal
 * does not displace the last one. Returns NULL, and sets the error, if there is no method. */
sampler *open_sampler(const sampling_request *request, sampling_outcome *outcome,
                      work_status *status);

/* `pid` is the program's. A process that we have started since, but not for the program, is `ours`.
 */
void start_sampling(sampler *self, metadata_writer *writer, uint32_t pid, uint32_t ours);
/* Has it ended by itself: is the time up, or is nothing left of what it attached to? */
bool has_sampling_ended(const sampler *self);
/* Also frees it. */
void stop_sampling(sampler *self);

#endif
