/* What the interposers for malloc and the detours of allocators share. A free is recorded before it
 * happens and an allocation after, so an address is never seen to be given out twice. */
#ifndef PRELOAD_ALLOCATOR_H
#define PRELOAD_ALLOCATOR_H

#include "format/memory.h"
#include "format/patch_plan.h"
#include "format/unwinding.h"
#include "wisp.h"

#include <stddef.h>

#pragma GCC visibility push(hidden)

/* ---- recorder/heap_events.c ---- */

/* As in wispi_probes. */
extern uint64_t heap_sample;
extern bool uses_slack;

void begin_heap(uint64_t sample);
/* `trouble` is NULL, or why some blocks will not be seen. */
void announce_heap(const char *trouble);
void record_alloc(uintptr_t block, size_t size, const frame_registers *caller);
void record_free(uintptr_t block);
void record_failed_realloc(uintptr_t block);
/* With no caller, the range is unmapped. */
void record_mapping(uintptr_t start, size_t size, const frame_registers *caller);
/* It fills in who the process is. */
void ask_for_scan(heap_ending *ending);

/* ---- recorder/sampled_blocks.c ---- */

enum { SAMPLE_BUCKET_BITS = 16 };
/* How many of the sampled blocks that are live belong to each bucket. */
extern uint8_t sampled_counts[1 << SAMPLE_BUCKET_BITS];

static inline size_t bucket_of(uintptr_t block)
{
    return (size_t)(block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SAMPLE_BUCKET_BITS));
}

/* These return false if there is no room, or if it is not there. */
bool add_sampled_block(uintptr_t block);
bool remove_sampled_block(uintptr_t block);

typedef struct sample_clock {
    uint64_t bytes_left, random;
} sample_clock;

/* For a block that has used up the bytes that were left. */
bool draw_block(sample_clock *clock, size_t size);

/* ---- recorder/plan_requests.c, or the agent ---- */

/* Was the process running before it was watched? */
bool has_older_blocks(void);
/* May this thread record now? It takes the probe of the function that has the detour. */
bool is_heap_watched(void *probe);

/* ---- probes/detours.c ---- */

typedef struct heap_thread {
    /* The mark of the call of the allocator that it is in. A longjmp may have left that behind. */
    const volatile uintptr_t *inside;
    sample_clock clock;
} heap_thread;

extern WISPI_THREAD_LOCAL heap_thread this_heap_thread;
extern busy_stripe busy_stripes[BUSY_STRIPES];

void prepare_detours(const patched_module *module);
/* The rest of the function, or else the function itself. */
uintptr_t past_detour(uintptr_t function);

#pragma GCC visibility pop

/* An allocator's functions call each other, and only the outermost call counts. */
typedef enum { OUTSIDE, IN_INTERPOSER, IN_DETOUR, IN_OPERATOR_NEW } call_place;

typedef struct allocator_call {
    volatile uintptr_t mark;
    const volatile uintptr_t *outer;
} allocator_call;

/* Takes an address in the frame of the call that asks. */
WISPI_INLINE call_place place_of_call(const void *call)
{
    enum { DEEPEST_ALLOCATOR = 1 << 16 };
    const volatile uintptr_t *inside = WISPI_MINE(this_heap_thread).inside;
    if (WISPI_LIKELY((uintptr_t)inside - (uintptr_t)call - 1 >= DEEPEST_ALLOCATOR))
        return OUTSIDE;
    uintptr_t place = *inside ^ ~(uintptr_t)inside;
    return place <= IN_OPERATOR_NEW ? (call_place)place : OUTSIDE;
}

WISPI_INLINE void enter_allocator(allocator_call *call, call_place place)
{
    call->mark = ~(uintptr_t)&call->mark ^ place;
    call->outer = WISPI_MINE(this_heap_thread).inside;
    WISPI_MINE(this_heap_thread).inside = &call->mark;
}

WISPI_INLINE void leave_allocator(const allocator_call *call)
{
    WISPI_MINE(this_heap_thread).inside = call->outer;
}

WISPI_INLINE bool is_drawn(size_t size)
{
    sample_clock *clock = &WISPI_MINE(this_heap_thread).clock;
    if (!heap_sample)
        return true;
    if (WISPI_UNLIKELY(size >= clock->bytes_left))
        return draw_block(clock, size);
    clock->bytes_left -= size;
    return false;
}

/* True for nearly all blocks that are not in the sample, if there is one. */
WISPI_INLINE bool is_passed_over(uintptr_t block)
{
    return heap_sample && WISPI_LIKELY(!WISPI_LOAD(sampled_counts + bucket_of(block)));
}

/* Returns whether the free was recorded. */
WISPI_INLINE bool note_free(uintptr_t block)
{
    if (!block || is_passed_over(block) || (heap_sample && !remove_sampled_block(block)))
        return false;
    record_free(block);
    return true;
}

/* `step` is 1 or its negation. */
WISPI_INLINE void count_busy(uint32_t step)
{
    WISPI_ADD(
        &busy_stripes[bucket_of((uintptr_t)&WISPI_MINE(this_heap_thread)) % BUSY_STRIPES].count,
        step);
}

#endif
