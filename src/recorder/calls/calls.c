/* The entry and exit of a traced function. */
#include "recorder/calls/calls.h"
#include "recorder/fibers/fibers.h"

enum { WISPI_FIRST_CALLS = 15 };

WISPI_INTERNAL bool wispi_grow_calls(wispi_stream *stream)
{
    wispi_calls *calls = &stream->calls;
    uint32_t capacity = calls->capacity ? 4 * calls->capacity + 3 : (uint32_t)WISPI_FIRST_CALLS;
    size_t old_size = (calls->capacity + 1) * sizeof *calls->stack;
    wispi_call *stack = NULL;
    if (calls->capacity < WISP_MAX_DEPTH - 1)
        stack = (wispi_call *)wispi_take_block_of((capacity + 1) * sizeof *stack);
    if (!stack) {
        wispi_warn_of_loss("calls are nested too deeply");
        return false;
    }
    stack->slot = UINTPTR_MAX;
    stack->rank = UINT64_MAX;
    if (calls->stack)
        memcpy(stack, calls->stack, old_size);
    wispi_pin_stacks(stream);
    wispi_return_block(calls->stack, old_size);
    calls->stack = stack;
    calls->capacity = capacity;
    wispi_unpin_stacks(stream);
    return true;
}

WISPI_PRIVATE uint64_t wispi_calls_side_task(void *stream, uintptr_t first, uintptr_t second)
{
    (void)first, (void)second;
    return wispi_grow_calls((wispi_stream *)stream);
}

WISPI_PRIVATE bool wispi_has_room_for_call(wispi_stream *stream)
{
    const wispi_calls *calls = &stream->calls;
    return calls->count < calls->capacity ||
           (!calls->overflow && wispi_run_guarded(wispi_calls_side_task, stream, 0, 0));
}

WISPI_PRIVATE void wispi_begin_call(wispi_stream *stream, wispi_call *call, wispi_hook *hook)
{
    wispi_site_state state = wispi_check_hook(stream, hook);
    if (state == WISPI_SITE_OFF)
        return;
    if (stream->recording->page->calls.min_ticks)
        wispi_remember_position(stream, &call->before);
    call->depth++;
    if (!wispi_begin_on(stream, state, hook->site->id, NULL, 0,
                        WISPI_OWNED_BY_CALL + stream->calls.count))
        call->depth--;
}

WISPI_INTERNAL void wispi_open_call(wispi_stream *stream, wispi_hook *hook,
                                    const wispi_hook_call *at, uintptr_t slot, uint32_t nesting)
{
    wispi_calls *calls = &stream->calls;
    if (hook && wispi_has_room_for_call(stream)) {
        uint32_t depth = calls->stack[calls->count].depth;
        wispi_call *call = calls->stack + calls->count + 1;
        wispi_fill_call(call, at->function, at->call_site, at->stack, slot,
                        wispi_call_rank(slot, nesting), depth);
        calls->count++;
        if ((uint64_t)depth + wispi_me.suppressed + wispi_outer_calls(stream) < stream->max_calls)
            wispi_begin_call(stream, call, hook);
    } else {
        calls->overflow += calls->count == calls->capacity;
        wispi_count_lost(stream, 2);
    }
    if (calls->capacity && !wispi_me.suppressed && !stream->switched_at)
        calls->quick_count = WISPI_MIN(calls->capacity - 1, stream->max_quick_calls);
}

WISPI_PRIVATE WISPI_NOINLINE void wispi_enter_call_slow(uintptr_t function, uintptr_t call_site,
                                                        uintptr_t place, uintptr_t stack)
{
    wispi_hook_call at = {function, call_site, place, stack};
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    wispi_hook *hook;
    uintptr_t slot;
    if (!stream) {
        wispi_count_unattached(2);
        return;
    }
    hook = wispi_cached_hook(place, function);
    hook = hook ? hook : wispi_find_hook(stream, place, function);
    slot = hook ? wispi_place_call(stream, hook, &at) : 0;
    wispi_open_call(stream, hook, &at, slot, hook ? WISPI_LOAD(&hook->nesting) : 0);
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

/* The thread's stream, marked busy, if it is this copy's and was idle. */
WISPI_INLINE wispi_stream *wispi_take_stream(void)
{
    wispi_stream *stream = wispi_me.stream;
    if (WISPI_UNLIKELY(!stream || !(WISPI_LOAD(&stream->writer.state) & 1)))
        return NULL;
    wispi_store_stack_position(&stream->writer.state);
    WISPI_BARRIER();
    return stream;
}

/* A hook that was reached by a jump has taken over its caller's return address. */
WISPI_INLINE bool wispi_is_returning(const wispi_call *call, uintptr_t function,
                                     uintptr_t call_site, uintptr_t place, uintptr_t stack)
{
    return WISPI_LIKELY(call->function == function) &&
           (WISPI_LIKELY(call->slot >= stack) ||
            (place == call_site && call->slot + sizeof(void *) == stack));
}

WISPI_PRIVATE WISPI_NOINLINE void wispi_enter_other_call(uintptr_t function, uintptr_t call_site,
                                                         uintptr_t place, uintptr_t stack)
{
    if (!wispi_is_awake())
        return;
    /* Only the host has streams. Another copy goes through its table. */
    if (wispi_me.stream || wispi_find_host()->enter_call == wispi_host_enter_call)
        wispi_enter_call_slow(function, call_site, place, stack);
    else
        wispi_find_host()->enter_call(function, call_site, place, stack);
}

WISPI_PRIVATE WISPI_NOINLINE void wispi_exit_other_call(uintptr_t function, uintptr_t call_site,
                                                        uintptr_t place, uintptr_t stack)
{
    if (!wispi_is_awake())
        return;
    if (wispi_me.stream || wispi_find_host()->exit_call == wispi_host_exit_call)
        wispi_exit_call_slow(function, call_site, place, stack);
    else
        wispi_find_host()->exit_call(function, call_site, place, stack);
}

/* Takes back a call whose begin did not fit. It has the hook's arguments, which spares the inlined
 * path as many registers. */
WISPI_PRIVATE WISPI_NOINLINE void wispi_enter_call_again(wispi_stream *stream,
                                                         const wispi_hook *hook)
{
    wispi_call call = stream->calls.stack[stream->calls.count];
    WISPI_BARRIER();
    stream->calls.count--;
    wispi_leave(stream);
    wispi_enter_other_call(call.function, call.call_site, WISPI_LOAD(&hook->place),
                           call.slot - call.frame_size);
}

/* On a stream with room for it. False if a call was left without its exit hook, or this is another
 * stack. */
WISPI_INLINE bool wispi_try_push_call(wispi_calls *calls, const wispi_hook *hook,
                                      uintptr_t function, uintptr_t call_site, uintptr_t stack,
                                      uint32_t is_recorded)
{
    uint32_t count = calls->count;
    wispi_call *top = calls->stack + count;
    uintptr_t slot = stack + WISPI_LOAD(&hook->frame_size);
    uint64_t rank = wispi_call_rank(slot, WISPI_LOAD(&hook->nesting));
    if (WISPI_UNLIKELY(rank >= top->rank))
        return false;
    wispi_fill_call(top + 1, function, call_site, stack, slot, rank, top->depth + is_recorded);
    calls->count = count + 1;
    return true;
}

/* On an entered stream, which it leaves. */
WISPI_PRIVATE WISPI_NOINLINE void wispi_skip_call(uintptr_t function, uintptr_t call_site,
                                                  const wispi_hook *hook, uintptr_t stack,
                                                  wispi_stream *stream)
{
    wispi_calls *calls = &stream->calls;
    bool is_skipped =
        calls->count < calls->capacity && WISPI_ACQUIRE(&hook->nesting) &&
        (wispi_is_off(WISPI_LOAD(&hook->stamp), wispi_control(&stream->writer)) ||
         calls->stack[calls->count].depth + wispi_me.suppressed >= stream->max_calls) &&
        wispi_try_push_call(calls, hook, function, call_site, stack, false);
    wispi_leave(stream);
    if (WISPI_UNLIKELY(!is_skipped))
        wispi_enter_other_call(function, call_site, WISPI_LOAD(&hook->place), stack);
}

WISPI_INLINE void wispi_enter_hooked_call(uintptr_t function, uintptr_t call_site,
                                          const wispi_hook *hook, uintptr_t stack)
{
    wispi_stream *stream = wispi_take_stream();
    uint32_t count;
    if (WISPI_UNLIKELY(!stream)) {
        wispi_enter_other_call(function, call_site, WISPI_LOAD(&hook->place), stack);
    } else if (WISPI_UNLIKELY(
                   !wispi_equals(&hook->stamp, wispi_control(&stream->writer)) ||
                   (count = stream->calls.count) >= stream->calls.quick_count ||
                   !wispi_try_push_call(&stream->calls, hook, function, call_site, stack, true))) {
        wispi_skip_call(function, call_site, hook, stack, stream);
    } else if (WISPI_UNLIKELY(!wispi_put_short_begin(&stream->writer, WISPI_LOAD(&hook->id),
                                                     WISPI_OWNED_BY_CALL + count + 1))) {
        wispi_enter_call_again(stream, hook);
    } else {
        wispi_leave(stream);
    }
}

/* Ends a usual call, whether or not it is recorded, or does nothing and returns false. */
WISPI_INLINE bool wispi_try_exit_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                                      uintptr_t stack)
{
    wispi_stream *stream = wispi_take_stream();
    wispi_writer *writer;
    const wispi_call *top;
    uint32_t count;
    if (WISPI_UNLIKELY(!stream))
        return false;
    writer = &stream->writer;
    count = stream->calls.count;
    top = count ? stream->calls.stack + count : NULL;
    if (WISPI_LIKELY(count && wispi_is_returning(top, function, call_site, place, stack))) {
        if (WISPI_LIKELY(wispi_may_end(wispi_innermost(writer), WISPI_OWNED_BY_CALL + count))
                ? WISPI_LIKELY(count <= stream->calls.quick_count &&
                               wispi_put_short_end(writer, wispi_time_event()))
                : top->depth == top[-1].depth && !stream->calls.overflow) {
            stream->calls.count = count - 1;
            wispi_leave(stream);
            return true;
        }
    }
    wispi_leave(stream);
    return false;
}

/* For a hook that is not in its first place in the table. */
WISPI_PRIVATE WISPI_NOINLINE void wispi_enter_probed_call(uintptr_t function, uintptr_t call_site,
                                                          uintptr_t place, uintptr_t stack)
{
    const wispi_hook *hook = wispi_cached_hook(place, function);
    if (hook)
        wispi_enter_hooked_call(function, call_site, hook, stack);
    else
        wispi_enter_other_call(function, call_site, place, stack);
}

WISPI_INTERNAL void wispi_host_enter_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                                          uintptr_t stack)
{
    const wispi_hook *hook = WISPI_ACQUIRE(wispi_hook_entry(place, 0));
    if (WISPI_LIKELY(hook && wispi_is_hook(hook, place, function)))
        wispi_enter_hooked_call(function, call_site, hook, stack);
    else
        wispi_enter_probed_call(function, call_site, place, stack);
}

WISPI_INTERNAL void wispi_host_exit_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                                         uintptr_t stack)
{
    if (WISPI_UNLIKELY(!wispi_try_exit_call(function, call_site, place, stack)))
        wispi_exit_other_call(function, call_site, place, stack);
}

WISP_API void wispi_enter_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                               uintptr_t stack)
{
    wispi_host_enter_call(function, call_site, place, stack);
}

WISP_API void wispi_exit_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                              uintptr_t stack)
{
    wispi_host_exit_call(function, call_site, place, stack);
}

/* Each level of suppression counts as a depth that no limit allows. */
WISPI_INTERNAL void wispi_host_suppress_calls(int suppress)
{
    if (wispi_me.stream)
        wispi_me.stream->calls.quick_count = 0;
    if (suppress)
        wispi_me.suppressed += UINT64_C(1) << 32;
    else if (wispi_me.suppressed)
        wispi_me.suppressed -= UINT64_C(1) << 32;
}
