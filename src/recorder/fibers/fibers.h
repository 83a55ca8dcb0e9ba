/* A fiber has stacks of its own, which a thread takes into its writer while it runs the fiber.
 *
 * A coroutine may be resumed elsewhere before its last thread has said that it left. The new thread
 * then copies the stacks, and the old one frees its own. */
#ifndef WISPI_FIBERS_H
#define WISPI_FIBERS_H

#include "recorder/core/process.h"

enum { WISPI_KEPT_FIBER_NAME = 112 };

/* Its memory is only ever reused for another fiber, so a stale pointer may still be locked. */
typedef struct wispi_fiber {
    struct wispi_fiber *next;
    wispi_atomic_64 id;
    uint32_t lock;      /* Guards the rest. */
    uint32_t number;    /* In the trace. */
    uint32_t epoch;     /* Of the recording that it last ran in. */
    uint32_t listed_in; /* The serial of the last chunk that told of its open spans. */
    wispi_stream *runner;
    uint64_t left_at;
    wispi_context context; /* Only while it has no runner. */
    bool has_ended;
    uint8_t name_size;
    unsigned char name[WISPI_KEPT_FIBER_NAME]; /* Encoded values. */
} wispi_fiber;

typedef struct wispi_fiber_table {
    size_t mask;
    wispi_fiber **buckets;
} wispi_fiber_table;

WISPI_INLINE wispi_fiber **wispi_bucket_of(const wispi_fiber_table *table, uint64_t id)
{
    return table->buckets + ((size_t)(id * UINT64_C(0x9e3779b97f4a7c15) >> 36) & table->mask);
}

/* Takes no lock, so it may miss, or find one that is being reused. */
WISPI_INLINE wispi_fiber *wispi_look_up_fiber(uint64_t id)
{
    enum { longest_chain = 8 };
    const wispi_fiber_table *table = WISPI_ACQUIRE(&wispi_process.unshared->fibers);
    wispi_fiber *fiber = table ? WISPI_ACQUIRE(wispi_bucket_of(table, id)) : NULL;
    int steps = 0;
    while (fiber && WISPI_UNLIKELY(WISPI_LOAD(&fiber->id) != id))
        fiber = ++steps < longest_chain ? WISPI_ACQUIRE(&fiber->next) : NULL;
    return fiber;
}

/* ---- fiber_table.c: on an entered stream ---- */

WISPI_INTERNAL void wispi_wait_for_fiber(wispi_fiber *fiber);
/* Returns it locked. NULL if there is none and it is not to be made, or there is no memory. */
WISPI_INTERNAL wispi_fiber *wispi_find_fiber(wispi_stream *stream, uint64_t id, bool makes);
/* Frees a locked fiber's id for another, and the fiber too unless it is running. Unlocks it. */
WISPI_INTERNAL void wispi_forget_fiber(wispi_stream *stream, wispi_fiber *fiber);
/* Behind a guard: frees a context, and with the lock also the fiber, if one is given. */
WISPI_INTERNAL void wispi_free_context(const wispi_context *context, wispi_fiber *fiber);
/* Behind a guard. An empty one if `from` is NULL. False if there is no memory. */
WISPI_INTERNAL bool wispi_copy_context(wispi_context *to, const wispi_context *from);

/* The stream remembers the lock, in case a signal handler jumps out while it is held. */
WISPI_INLINE void wispi_lock_fiber(wispi_stream *stream, wispi_fiber *fiber)
{
    if (WISPI_UNLIKELY(WISPI_SWAP(&fiber->lock, 1u)))
        wispi_wait_for_fiber(fiber);
    stream->held_lock = &fiber->lock;
    WISPI_BARRIER();
}

WISPI_INLINE void wispi_unlock_fiber(wispi_stream *stream, wispi_fiber *fiber)
{
    WISPI_BARRIER();
    stream->held_lock = NULL;
    WISPI_RELEASE(&fiber->lock, 0u);
}

/* Around a change of the writer's stacks, which another thread may be about to copy. */
WISPI_INLINE void wispi_pin_stacks(wispi_stream *stream)
{
    if (stream->fiber)
        wispi_lock_fiber(stream, stream->fiber);
}

WISPI_INLINE void wispi_unpin_stacks(wispi_stream *stream)
{
    if (stream->fiber)
        wispi_unlock_fiber(stream, stream->fiber);
}

WISPI_INLINE void wispi_save_context(const wispi_stream *stream, wispi_context *context)
{
    context->stack = stream->writer.stack;
    context->depth = stream->writer.depth;
    context->max_depth = stream->writer.max_depth;
    context->carries_scopes = stream->carries_scopes;
    context->calls = stream->calls;
}

#endif
