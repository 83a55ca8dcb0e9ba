/* The process's fibers by id. Looking one up takes no lock but its own. */
#include "recorder/fibers/fibers.h"

#include <errno.h>

enum { WISPI_FIRST_FIBER_FRAMES = 10, WISPI_FIRST_BUCKETS = 256 };

WISPI_INTERNAL WISPI_NOINLINE void wispi_wait_for_fiber(wispi_fiber *fiber)
{
    uint32_t attempts = 0;
    int host_errno = errno;
    bool may_sleep = wispi_try_system_calls();
    while ((!may_sleep || wispi_os_await_holder(attempts++)) && WISPI_SWAP(&fiber->lock, 1u))
        continue;
    if (may_sleep)
        wispi_end_system_calls();
    errno = host_errno;
}

WISPI_INTERNAL bool wispi_copy_context(wispi_context *to, const wispi_context *from)
{
    size_t calls_size =
        from && from->calls.stack ? (from->calls.capacity + 1) * sizeof(wispi_call) : 0;
    memset(to, 0, sizeof *to);
    if (from)
        *to = *from;
    else
        to->max_depth = WISPI_FIRST_FIBER_FRAMES - 1;
    to->stack = (wispi_active_span *)wispi_take_block_of((to->max_depth + 1) * sizeof *to->stack);
    to->calls.stack = calls_size ? (wispi_call *)wispi_take_block_of(calls_size) : NULL;
    if (!to->stack || (calls_size && !to->calls.stack)) {
        wispi_free_context(to, NULL);
        wispi_warn_of_loss("no memory could be mapped");
        return false;
    }
    to->stack->owner = 1;
    if (from)
        memcpy(to->stack, from->stack, (to->depth + 1) * sizeof *to->stack);
    if (calls_size)
        memcpy(to->calls.stack, from->calls.stack, (to->calls.count + 1) * sizeof(wispi_call));
    return true;
}

WISPI_INTERNAL void wispi_free_context(const wispi_context *context, wispi_fiber *fiber)
{
    wispi_return_block(context->stack, (context->max_depth + 1) * sizeof *context->stack);
    wispi_return_block(context->calls.stack, (context->calls.capacity + 1) * sizeof(wispi_call));
    if (fiber) {
        WISPI_STORE(&fiber->next, wispi_process.unshared->spare_fibers);
        wispi_process.unshared->spare_fibers = fiber;
    }
}

/* The old table stays, for those who are still reading it. They miss, and look again. */
WISPI_PRIVATE bool wispi_grow_fiber_table(wispi_unshared *unshared)
{
    const wispi_fiber_table *old = unshared->fibers;
    size_t count = old ? 4 * (old->mask + 1) : (size_t)WISPI_FIRST_BUCKETS, i;
    wispi_fiber_table *table =
        (wispi_fiber_table *)wispi_os_allocate(sizeof *table + count * sizeof(wispi_fiber *));
    if (!table)
        return false;
    table->mask = count - 1;
    table->buckets = (wispi_fiber **)(void *)(table + 1);
    for (i = 0; old && i <= old->mask; i++) {
        wispi_fiber *fiber, *next;
        for (fiber = old->buckets[i]; fiber; fiber = next) {
            next = fiber->next;
            WISPI_STORE(&fiber->next, *wispi_bucket_of(table, fiber->id));
            *wispi_bucket_of(table, fiber->id) = fiber;
        }
    }
    WISPI_RELEASE(&unshared->fibers, table);
    return true;
}

WISPI_PRIVATE wispi_fiber *wispi_add_fiber(wispi_stream *stream, uint64_t id)
{
    wispi_unshared *unshared = wispi_process.unshared;
    wispi_fiber *fiber = unshared->spare_fibers;
    wispi_context context;
    if ((!unshared->fibers || unshared->fiber_count > unshared->fibers->mask / 2) &&
        !wispi_grow_fiber_table(unshared) && !unshared->fibers)
        return NULL;
    if (!wispi_copy_context(&context, NULL))
        return NULL;
    if (fiber)
        unshared->spare_fibers = fiber->next;
    else if (!(fiber = (wispi_fiber *)wispi_take_block_of(sizeof *fiber))) {
        wispi_free_context(&context, NULL);
        return NULL;
    }
    wispi_lock_fiber(stream, fiber);
    WISPI_STORE(&fiber->id, id);
    fiber->number = ++unshared->fibers_made;
    fiber->context = context;
    fiber->runner = NULL;
    fiber->left_at = fiber->epoch = fiber->name_size = 0;
    fiber->has_ended = false;
    wispi_unlock_fiber(stream, fiber);
    WISPI_STORE(&fiber->next, *wispi_bucket_of(unshared->fibers, id));
    WISPI_RELEASE(wispi_bucket_of(unshared->fibers, id), fiber);
    unshared->fiber_count++;
    return fiber;
}

WISPI_PRIVATE WISPI_NOINLINE wispi_fiber *wispi_find_fiber_slow(wispi_stream *stream, uint64_t id,
                                                                bool makes)
{
    const wispi_fiber_table *table;
    wispi_fiber *fiber;
    wispi_guard guard;
    if (!wispi_begin_locked(&guard))
        return NULL;
    table = wispi_process.unshared->fibers;
    for (fiber = table ? *wispi_bucket_of(table, id) : NULL; fiber && fiber->id != id;)
        fiber = fiber->next;
    if (!fiber && makes)
        fiber = wispi_add_fiber(stream, id);
    wispi_end_locked(&guard);
    return fiber;
}

WISPI_INTERNAL wispi_fiber *wispi_find_fiber(wispi_stream *stream, uint64_t id, bool makes)
{
    wispi_fiber *fiber = wispi_look_up_fiber(id);
    while (fiber || (fiber = wispi_find_fiber_slow(stream, id, makes))) {
        wispi_lock_fiber(stream, fiber);
        if (WISPI_LIKELY(WISPI_LOAD(&fiber->id) == id && !fiber->has_ended))
            break;
        wispi_unlock_fiber(stream, fiber);
        fiber = NULL;
    }
    return fiber;
}

/* The process lock comes before a fiber's. */
WISPI_INTERNAL void wispi_forget_fiber(wispi_stream *stream, wispi_fiber *fiber)
{
    uint32_t number = fiber->number;
    wispi_fiber **link;
    wispi_guard guard;
    wispi_unlock_fiber(stream, fiber);
    if (!wispi_begin_locked(&guard))
        return;
    wispi_lock_fiber(stream, fiber);
    if (fiber->number == number && !fiber->has_ended) {
        for (link = wispi_bucket_of(wispi_process.unshared->fibers, fiber->id); *link != fiber;)
            link = &(*link)->next;
        WISPI_RELEASE(link, fiber->next);
        wispi_process.unshared->fiber_count--;
        fiber->has_ended = true;
        if (!fiber->runner)
            wispi_free_context(&fiber->context, fiber);
    }
    wispi_unlock_fiber(stream, fiber);
    wispi_end_locked(&guard);
}
