/* Reads the sampler's accounts: where threads were blocked, and how much CPU time they used. */
#ifndef PROFILE_BLOCKED_TIME_H
#define PROFILE_BLOCKED_TIME_H

#include "model/profile/stack_tally.h"

/* A part of a wait, or a sample of short ones. Its texts last until the visitor returns. */
typedef struct blocked_time {
    uint32_t stack, track;
    uint32_t lock; /* A stack of one address, if the target is a module's variable. */
    uint64_t ns;   /* Within the filter's range. */
    wispi_string call, target;
} blocked_time;

/* Visits what the filter chooses by thread, time and span. */
void visit_blocked_time(const trace_filter *filter,
                        void (*visit)(void *context, const blocked_time *piece), void *context);
/* Returns a lock's variable if it has one, and otherwise the target as recorded. */
wispi_string target_name(const wispi_trace *trace, const blocked_time *piece);
void tally_blocked_time(const trace_filter *filter, stack_tally *tally);

/* Adds up the CPU time that was really used in the filter's threads and range. `by_track` may be
 * NULL. Returns false if the trace does not say, or if the filter chooses by span. */
bool sum_cpu_time(const trace_filter *filter, uint64_t *total, uint64_t *by_track);

#endif
