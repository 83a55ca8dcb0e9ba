/* Amounts added up by stack and track: the nanoseconds of samples, or bytes of the heap.
 * `paths_request` makes a call tree of them, and `add_up_frames` a flat table. */
#ifndef PROFILE_STACK_TALLY_H
#define PROFILE_STACK_TALLY_H

#include "model/spans/totals.h"

/* Stands for the empty stack, unless the filter chooses frames. */
#define NO_STACK_NAME "(no stack)"

typedef struct weighted_stack {
    uint32_t stack, track;
    uint64_t count, amount, max;
    uint32_t pool; /* Of blocks: the site that allocated them. */
} weighted_stack;

/* Zero it. */
typedef struct stack_tally {
    wispi_array stacks; /* weighted_stack */
    wispi_map numbers;
    uint64_t count, amount;
} stack_tally;

void add_to_tally(stack_tally *tally, weighted_stack more);
/* Adds an entry as it is, even if there is one like it. */
void tally_stacks(stack_tally *tally, weighted_stack entry);
void free_stack_tally(stack_tally *tally);

static inline void tally_stack(stack_tally *tally, uint32_t stack, uint32_t track, uint64_t amount)
{
    add_to_tally(tally, (weighted_stack){stack, track, 1, amount, amount, 0});
}

static inline bool accepts_frame(const trace_filter *filter, uint32_t frame)
{
    return filter->verdicts[frame] == SITE_ACCEPTED;
}

static inline bool accepts_every_frame(const trace_filter *filter)
{
    return !filter->names.count && !filter->categories;
}

/* For an entry with no frame that the filter accepts: does its pool's site stand for one? */
static inline bool stands_on_pool(const trace_filter *filter, const weighted_stack *entry)
{
    return entry->pool && accepts_frame(filter, entry->pool) &&
           !(wispi_site_at(filter->trace, entry->pool)->flags & WISPI_SITE_PROBE);
}

/* A span that allocates nothing passes a gate, but a mistyped name must not. This says which option
 * could have chosen no block, or gives NULL. */
const char *option_without_subject(const trace_filter *filter);

/* A row for each function of a module, by site for each line, or for each module. Its count and
 * self amount are of the stacks in which it is the innermost frame that the filter accepts. Not by
 * argument. */
totals add_up_frames(const trace_filter *filter, const stack_tally *tally, grouping by);

#endif
