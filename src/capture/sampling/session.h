/* What the sampler shares with its source of samples: perf events, or looks from outside. */
#ifndef SAMPLING_SESSION_H
#define SAMPLING_SESSION_H

#include "capture/sampling/sampler.h"
#include "capture/sampling/unwinder.h"
#include "capture/sampling/waits.h"

typedef struct sampling_session {
    sampling_request request;
    sampling_outcome *outcome;
    code_map code;
    kernel_events log;
    sampled_tasks tasks;
    target_finder targets;
    uint32_t root;     /* The process that was started or named. */
    uint32_t helper;   /* A child of ours that is not the program's, or zero. */
    uint64_t tick_ns;  /* The mean time between ticks. */
    wispi_array bytes; /* For a copy of a stack. */
} sampling_session;

/* All of these are called on the sampler's own thread. */
typedef struct sample_source {
    /* Finds the threads that are there already. */
    void (*begin)(struct sample_source *self);
    void (*tick)(struct sample_source *self, uint64_t now);
    /* Brings each task's CPU time and open wait up to date. */
    void (*settle)(struct sample_source *self, uint64_t now);
    void (*rest)(struct sample_source *self, uint64_t until_ns);
    /* Leaves the program as it was, and frees the source. */
    void (*end)(struct sample_source *self);
} sample_source;

bool was_paused(const sampling_session *session, uint64_t ns);
void sleep_until(uint64_t ns);

/* Adds a mapping of code to a process. The id is NULL if it is not known. */
void map_code(sampling_session *session, sampled_process *process, uint32_t tid,
              const process_mapping *mapping, const char *build_id);

/* The copy lasts until the next one. */
copied_stack copy_stack(sampling_session *session, const sampled_task *task,
                        frame_registers registers);
void unwind_stack(sampling_session *session, sampled_task *task, const copied_stack *copy,
                  unwound_stack *found);

/* Notes that the kernel does not let us look at a process, unless that has ended. */
void note_refusal(sampling_session *session, const sampled_task *task);

#endif
