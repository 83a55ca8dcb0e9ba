/* The entry and exit of a traced function. */
#include "record/calls.h"

enum { WISPI_FIRST_CALLS = 255 };

WISPI_INTERNAL bool wispi_grow_calls(wispi_calls *calls)
{
    uint32_t capacity = calls->capacity ? 4 * calls->capacity + 3 : (uint32_t)WISPI_FIRST_CALLS;
    size_t old_size = (calls->capacity + 1) * sizeof *calls->stack;
    wispi_call *stack = NULL;
    if (calls->capacity < WISP_MAX_DEPTH - 1)
        stack = (wispi_call *)wispi_os_allocate((capacity + 1) * sizeof *stack);
    if (!stack) {
        wispi_warn_of_loss("calls are nested too deeply");
        return false;
    }
    stack->slot = UINTPTR_MAX;
    stack->rank = UINT64_MAX;
    if (calls->stack) {
        memcpy(stack, calls->stack, old_size);
        wispi_os_free(calls->stack, old_size);
    }
    calls->stack = stack;
    calls->capacity = capacity;
    return true;
}

WISPI_PRIVATE bool wispi_has_room_for_call(wispi_calls *calls)
{
    wispi_guard guard;
    bool grown;
    if (calls->count < calls->capacity)
        return true;
    if (calls->overflow)
        return false;
    wispi_raise_guard(&guard);
    grown = wispi_grow_calls(calls);
    wispi_lower_guard(&guard);
    return grown;
}

WISPI_INLINE wispi_call *wispi_push_call(wispi_calls *calls, uintptr_t function,
                                         uintptr_t call_site, uintptr_t stack, uintptr_t slot,
                                         uint64_t rank, uint32_t depth)
{
    uint32_t count = calls->count + 1;
    wispi_call *call = calls->stack + count;
    /* Atomic only to keep GCC from pairing these stores through vector registers. */
    WISPI_STORE(&call->function, function);
    WISPI_STORE(&call->call_site, call_site);
    WISPI_STORE(&call->slot, slot);
    call->rank = rank;
    WISPI_STORE(&call->frame_size, (uint32_t)(slot - stack));
    call->depth = depth;
    WISPI_BARRIER();
    calls->count = count;
    return call;
}

WISPI_PRIVATE void wispi_begin_call(wispi_stream *stream, wispi_call *call, wispi_hook *hook)
{
    wispi_site_state state = wispi_check_hook(stream, hook);
    if (state == WISPI_SITE_OFF)
        return;
    if (stream->recording->page->calls.least_ticks)
        wispi_remember_position(stream, &call->before);
    call->depth++;
    if (!wispi_begin_on(stream, state, hook->site->id, NULL, 0,
                        WISPI_OWNED_BY_CALL + stream->calls.count))
        call->depth--;
}

WISPI_PRIVATE WISPI_NOINLINE void wispi_enter_call_slow(uintptr_t function, uintptr_t call_site,
                                                        uintptr_t place, uintptr_t stack)
{
    wispi_hook_call at = {function, call_site, place, stack};
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    wispi_calls *calls;
    wispi_hook *hook;
    uintptr_t slot;
    if (!stream)
        return;
    calls = &stream->calls;
    hook = wispi_cached_hook(place, function);
    hook = hook ? hook : wispi_find_hook(stream, place, function);
    slot = hook ? wispi_place_call(stream, hook, &at) : 0;
    if (hook && wispi_has_room_for_call(calls)) {
        uint32_t depth = calls->stack[calls->count].depth;
        wispi_call *call =
            wispi_push_call(calls, function, call_site, stack, slot,
                            wispi_call_rank(slot, WISPI_LOAD(&hook->nesting)), depth);
        if ((uint64_t)depth + wispi_me.suppressed + wispi_outer_calls(stream) < stream->most_calls)
            wispi_begin_call(stream, call, hook);
    } else {
        calls->overflow += calls->count == calls->capacity;
        wispi_count_lost(stream, 2);
    }
    wispi_leave(stream);
}

WISPI_PRIVATE WISPI_NOINLINE void wispi_exit_call_slow(uintptr_t function, uintptr_t call_site,
                                                       uintptr_t place, uintptr_t stack)
{
    wispi_hook_call at = {function, call_site, place, stack};
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    if (stream) {
        wispi_return_from_call(stream, &at);
        wispi_leave(stream);
    }
}

/* These two do all or nothing, on this copy's own stream. */
WISPI_INLINE bool wispi_try_enter_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                                       uintptr_t stack)
{
    wispi_stream *stream = wispi_me.stream;
    const wispi_hook *hook;
    wispi_writer *writer;
    wispi_calls *calls;
    uintptr_t ticket;
    if (WISPI_UNLIKELY(!stream))
        return false;
    writer = &stream->writer;
    calls = &stream->calls;
    ticket = WISPI_LOAD(&writer->state);
    if (WISPI_UNLIKELY(!(ticket & 1) || !(hook = wispi_cached_hook(place, function))))
        return false;
    WISPI_STORE(&writer->state, wispi_stack_position());
    WISPI_BARRIER();
    if (WISPI_LIKELY(calls->count < calls->capacity)) {
        const wispi_call *top = calls->stack + calls->count;
        uintptr_t slot = stack + WISPI_LOAD(&hook->frame_size);
        uint64_t rank = wispi_call_rank(slot, WISPI_LOAD(&hook->nesting));
        uint32_t control = wispi_control(writer), stamp = WISPI_ACQUIRE(&hook->stamp);
        uint64_t depth = top->depth + wispi_me.suppressed;
        if (WISPI_UNLIKELY(rank >= top->rank)) {
            /* A call was left without its exit hook, or this is another stack. */
        } else if (WISPI_LIKELY(stamp == control && depth < stream->most_quick_calls)) {
            wispi_push_call(calls, function, call_site, stack, slot, rank, top->depth + 1);
            if (WISPI_LIKELY(wispi_try_begin(writer, ticket, WISPI_LOAD(&hook->id),
                                             WISPI_OWNED_BY_CALL + calls->count)))
                return true;
            calls->count--;
            return false;
        } else if (WISPI_LOAD(&hook->nesting) &&
                   (wispi_is_off(stamp, control) || depth >= stream->most_calls)) {
            wispi_push_call(calls, function, call_site, stack, slot, rank, top->depth);
            WISPI_RELEASE(&writer->state, ticket);
            return true;
        }
    }
    WISPI_RELEASE(&writer->state, ticket);
    return false;
}

WISPI_INLINE bool wispi_try_exit_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                                      uintptr_t stack)
{
    wispi_stream *stream = wispi_me.stream;
    wispi_writer *writer;
    wispi_calls *calls;
    uintptr_t ticket;
    if (WISPI_UNLIKELY(!stream))
        return false;
    writer = &stream->writer;
    calls = &stream->calls;
    ticket = WISPI_LOAD(&writer->state);
    if (WISPI_UNLIKELY(!(ticket & 1)))
        return false;
    WISPI_STORE(&writer->state, wispi_stack_position());
    WISPI_BARRIER();
    if (WISPI_LIKELY(calls->count - 1 < calls->capacity - 1 && calls->count)) {
        const wispi_call *top = calls->stack + calls->count;
        /* A hook that was reached by a jump has taken over its caller's return address. */
        uintptr_t lowest_slot = stack - (place == call_site) * sizeof(void *);
        if (WISPI_UNLIKELY(top->function != function || top->slot < lowest_slot)) {
            /* Calls above this one were left without their exit hooks. */
        } else if (WISPI_LIKELY(writer->stack[writer->depth].owner ==
                                WISPI_OWNED_BY_CALL + calls->count)) {
            if (WISPI_LIKELY(!writer->skipped && stream->most_quick_calls)) {
                if (WISPI_UNLIKELY(!wispi_try_end(writer, ticket)))
                    return false;
                calls->count--;
                return true;
            }
        } else if (top->depth == top[-1].depth) {
            calls->count--;
            WISPI_RELEASE(&writer->state, ticket);
            return true;
        }
    }
    WISPI_RELEASE(&writer->state, ticket);
    return false;
}

WISPI_INTERNAL void wispi_host_enter_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                                          uintptr_t stack)
{
    if (WISPI_UNLIKELY(!wispi_try_enter_call(function, call_site, place, stack)))
        wispi_enter_call_slow(function, call_site, place, stack);
}

WISPI_INTERNAL void wispi_host_exit_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                                         uintptr_t stack)
{
    if (WISPI_UNLIKELY(!wispi_try_exit_call(function, call_site, place, stack)))
        wispi_exit_call_slow(function, call_site, place, stack);
}

WISPI_PRIVATE WISPI_NOINLINE void wispi_pass_on_call(uintptr_t function, uintptr_t call_site,
                                                     uintptr_t place, uintptr_t stack, bool enters)
{
    const wispi_host *host = wispi_is_awake() ? wispi_find_host() : NULL;
    if (wispi_me.stream)
        (enters ? wispi_enter_call_slow : wispi_exit_call_slow)(function, call_site, place, stack);
    else if (host)
        (enters ? host->enter_call : host->exit_call)(function, call_site, place, stack);
}

/* Only the host has streams, so it need not go through its own table. */
WISP_API void wispi_enter_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                               uintptr_t stack)
{
    if (WISPI_UNLIKELY(!wispi_try_enter_call(function, call_site, place, stack)))
        wispi_pass_on_call(function, call_site, place, stack, true);
}

WISP_API void wispi_exit_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                              uintptr_t stack)
{
    if (WISPI_UNLIKELY(!wispi_try_exit_call(function, call_site, place, stack)))
        wispi_pass_on_call(function, call_site, place, stack, false);
}

/* Each level of suppression counts as a depth that no limit allows. */
WISPI_INTERNAL void wispi_host_suppress_calls(int suppress)
{
    if (suppress)
        wispi_me.suppressed += UINT64_C(1) << 32;
    else if (wispi_me.suppressed)
        wispi_me.suppressed -= UINT64_C(1) << 32;
}
