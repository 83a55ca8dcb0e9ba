/* Keeps the stack of calls true when exit hooks are skipped: by longjmp, by Clang's exceptions, or
 * by the child of a vfork. A call's slot is where its return address is kept. */
#include "os/valgrind.h"
#include "recorder/calls/calls.h"

/* A function's own entry hook comes this soon after its start: as a rule, and with a sanitizer. */
enum { WISPI_PROLOGUE = 128, WISPI_LONGEST_PROLOGUE = 4096, WISPI_LARGEST_FRAME = 1 << 20 };

/* Only x86 is sure to keep the return address on the stack, as it is. Elsewhere the stack pointer
 * stands in, which misses a call that follows a dead one and has a larger frame. */
WISPI_UNSANITIZED WISPI_PRIVATE uintptr_t wispi_search_for_slot(const wispi_hook_call *at)
{
    const volatile uintptr_t *word = (const volatile uintptr_t *)at->stack;
#ifdef __i386__
    word += 2; /* The hook's arguments lie here, and one of them is that address. */
#elif defined(__x86_64__) && defined(_WIN32)
    word += 4; /* Here the hook may keep its arguments. */
#endif
#if defined(__x86_64__) || defined(__i386__)
    /* Optimising, Clang gives a resumed coroutine the return address of its first call, which may
     * be on no stack. So each new page is tried before it is read. */
    while (*word != at->call_site)
        if ((uintptr_t)++word % WISPI_PAGE == 0 &&
            ((uintptr_t)word - at->stack > WISPI_LARGEST_FRAME ||
             !wispi_is_readable((uintptr_t)word)))
            return at->stack;
#endif
    return (uintptr_t)word;
}

/* The search passes over variables that have no value yet. */
WISPI_PRIVATE uintptr_t wispi_find_slot_of(const wispi_hook_call *at)
{
    uintptr_t slot;
    wispi_tell_valgrind(WISPI_VALGRIND_IGNORE_ERRORS, 1, 0);
    slot = wispi_search_for_slot(at);
    wispi_tell_valgrind(WISPI_VALGRIND_IGNORE_ERRORS, UINTPTR_MAX, 0);
    return slot;
}

/* A search could stop at a copy that the function's last call left in its frame. */
WISPI_UNSANITIZED WISPI_PRIVATE bool wispi_is_slot_of(uintptr_t slot, const wispi_hook_call *at)
{
    return (slot / WISPI_PAGE == at->stack / WISPI_PAGE || wispi_is_readable(slot)) &&
           *(const volatile uintptr_t *)slot == at->call_site;
}

WISPI_INLINE wispi_call *wispi_top_call(const wispi_stream *stream)
{
    return stream->calls.stack + stream->calls.count;
}

/* A signal stack may lie anywhere, but its calls are always the inner ones. */
WISPI_PRIVATE bool wispi_is_deeper(uintptr_t position, uintptr_t than, wispi_stack_range signals)
{
    bool is_inside = position - signals.start < signals.size;
    return is_inside != (than - signals.start < signals.size) ? is_inside : position < than;
}

/* Ends the calls whose frames lie deeper than a position. Returns whether one was of `function`. */
WISPI_PRIVATE bool wispi_drop_deeper_calls(wispi_stream *stream, uintptr_t position,
                                           wispi_stack_range signals, uintptr_t function)
{
    uint32_t keep = stream->calls.count, returning = 0;
    for (; keep && wispi_is_deeper(stream->calls.stack[keep].slot, position, signals); keep--)
        returning = stream->calls.stack[keep].function == function ? keep : returning;
    if (returning) {
        wispi_end_calls(stream, returning, WISPI_ENDED_UNWOUND);
        wispi_end_calls(stream, returning - 1, WISPI_ENDED);
    }
    wispi_end_calls(stream, keep, WISPI_ENDED_UNWOUND);
    return returning;
}

/* The call that owns the frame which another one runs in. */
WISPI_PRIVATE const wispi_call *wispi_frame_owner(const wispi_call *call)
{
    while (wispi_call_nesting(call) > 1 && call[-1].call_site == call->call_site)
        call--;
    return call;
}

/* Is a new call with the top call's return address surely inlined in that frame? If not, it is a
 * recursion, or came through a pointer and so has its hook near its own start. */
WISPI_PRIVATE bool wispi_shares_frame(const wispi_call *top, const wispi_hook_call *at)
{
    uintptr_t owner = wispi_frame_owner(top)->function, offset = at->place - at->function;
    return owner != at->function &&
           (offset >= WISPI_LONGEST_PROLOGUE || offset > at->place - owner);
}

/* The top call has the same return address, in the same place. Was the new one inlined in it, or
 * has that call site been reached again? */
WISPI_PRIVATE bool wispi_is_inlined(const wispi_call *top, uint32_t known_nesting,
                                    const wispi_hook_call *at)
{
    if (known_nesting)
        return known_nesting > wispi_call_nesting(top);
    return at->place - at->function >= WISPI_PROLOGUE ||
           wispi_frame_owner(top)->function - at->function <= at->place - at->function;
}

/* Between a switch of fibers and the real one, calls are made on the stack that is being left. So
 * positions prove nothing, except that a new fiber has no use for those calls once it runs. */
WISPI_PRIVATE bool wispi_is_on_other_stack(wispi_stream *stream, const wispi_hook_call *at)
{
    enum { nearby = 8192, max_wrappers = 8 };
    const wispi_call *top = wispi_top_call(stream);
    uintptr_t caller = stream->calls.count ? top->slot - top->frame_size : stream->switched_at;
    if (stream->calls.count >= max_wrappers)
        stream->switched_at = 0;
    if (stream->switched_at && wispi_find_slot_of(at) + nearby - caller > 2 * (uintptr_t)nearby &&
        (!stream->calls.count || top->call_site != at->call_site)) {
        stream->switched_at = 0;
        wispi_end_calls(stream, 0, WISPI_ENDED);
        return false;
    }
    return stream->calls.count && at->stack > top->slot;
}

WISPI_INTERNAL uintptr_t wispi_place_call(wispi_stream *stream, wispi_hook *hook,
                                          const wispi_hook_call *at)
{
    uint32_t known = WISPI_ACQUIRE(&hook->nesting), nesting = 1;
    uintptr_t slot = at->stack + WISPI_LOAD(&hook->frame_size);
    bool is_foreign = stream->uses_fibers && wispi_is_on_other_stack(stream, at);
    const wispi_call *top = wispi_top_call(stream);
    wispi_stack_range signals = {0, 0};
    if (known && (is_foreign || !stream->calls.count || wispi_call_rank(slot, known) < top->rank))
        return slot;
    if (stream->calls.count && at->stack > top->slot && !is_foreign) {
        signals = wispi_signal_stack_range();
        wispi_drop_deeper_calls(stream, at->stack, signals, 0);
        top = wispi_top_call(stream);
    }
    /* A search through a variable-length array is slow, and finds stale copies of the address. */
    slot = stream->calls.count && !is_foreign && top->call_site == at->call_site &&
                   (known ? known > 1 : wispi_shares_frame(top, at))
               ? top->slot
           : known == 1 && wispi_is_slot_of(slot, at) ? slot
                                                      : wispi_find_slot_of(at);
    for (; stream->calls.count && !is_foreign; top = wispi_top_call(stream)) {
        bool same_site = top->call_site == at->call_site;
        if (wispi_is_deeper(slot, same_site ? top->slot - top->frame_size : top->slot, signals))
            break;
        if (same_site && wispi_is_inlined(top, known, at)) {
            nesting = wispi_call_nesting(top) + 1;
            slot = top->slot;
            break;
        }
        wispi_end_calls(stream, stream->calls.count - 1, WISPI_ENDED_UNWOUND);
    }
    /* Too small a size only hides a dead call for longer. Too large a size comes here each time. */
    if (!known || slot - at->stack < WISPI_LOAD(&hook->frame_size))
        WISPI_STORE(&hook->frame_size, (uint32_t)(slot - at->stack));
    if (!known || (nesting > 1 && nesting < known))
        WISPI_RELEASE(&hook->nesting, nesting);
    return slot;
}

WISPI_INTERNAL void wispi_return_from_call(wispi_stream *stream, const wispi_hook_call *at)
{
    wispi_calls *calls = &stream->calls;
    bool frame_is_gone = at->place == at->call_site; /* The hook was reached by a jump. */
    const wispi_call *top = wispi_top_call(stream);
    uint32_t number;
    if (calls->overflow && (!calls->count || at->stack <= top->slot)) {
        calls->overflow--;
        return;
    }
    if (calls->count && top->slot < at->stack && !stream->uses_fibers) {
        bool is_top = frame_is_gone && top->function == at->function && top[-1].slot >= at->stack;
        if (!is_top && wispi_drop_deeper_calls(stream, at->stack, wispi_signal_stack_range(),
                                               frame_is_gone ? at->function : 0))
            return;
    }
    /* After a fork or a late start, it may not be there at all. */
    for (number = calls->count; number && calls->stack[number].function != at->function;)
        number--;
    if (number) {
        wispi_end_calls(stream, number, WISPI_ENDED_UNWOUND);
        wispi_end_calls(stream, number - 1, WISPI_ENDED);
    }
}

/* How many of the calls in a frame are around a place where an exception is caught. */
WISPI_PRIVATE uint32_t wispi_nesting_at(wispi_stream *stream, uintptr_t place)
{
    wispi_hook *catcher = wispi_cached_hook(place, 0);
    catcher = catcher ? catcher : wispi_find_hook(stream, place, 0);
    if (catcher && !WISPI_LOAD(&catcher->nesting)) {
        uint32_t answer = wispi_ask(stream, WISPI_ASK_NESTING, WISPI_LOAD(&catcher->site));
        WISPI_STORE(&catcher->nesting, answer ? answer : UINT32_MAX);
    }
    return catcher ? WISPI_LOAD(&catcher->nesting) : UINT32_MAX;
}

/* A jump out of a signal handler also leaves the event that the signal interrupted. */
WISPI_PRIVATE void wispi_abandon_events(uintptr_t target, wispi_stack_range signals)
{
    wispi_stream *stream = wispi_me.stream;
    for (; stream && !wispi_is_idle(&stream->writer, stream->ticket); stream = stream->nested) {
        if (wispi_is_deeper(WISPI_LOAD(&stream->writer.state), target, signals)) {
            wispi_abandon(stream);
            return;
        }
    }
}

WISPI_INTERNAL void wispi_host_unwind(uintptr_t target, uintptr_t catch_place)
{
    wispi_stream *stream = wispi_me.stream;
    wispi_stack_range signals;
    const wispi_call *top;
    if (!stream || !stream->calls.capacity || wispi_me.guarded)
        return;
    signals = wispi_signal_stack_range();
    wispi_abandon_events(target, signals);
    stream = wispi_enter(WISPI_TOKEN_NONE);
    if (!stream)
        return;
    if (stream->uses_fibers && stream->calls.count && target > stream->calls.stack[1].slot) {
        wispi_leave(stream); /* Fibers are often switched by a jump. */
        return;
    }
    wispi_drop_deeper_calls(stream, target, signals, 0);
    top = wispi_top_call(stream);
    /* A function that calls setjmp is never inlined, so a jump leaves all that was inlined in it.
     */
    if (stream->calls.count && wispi_call_nesting(top) > 1 &&
        !wispi_is_deeper(target, top->slot - top->frame_size, signals)) {
        uint32_t nesting = catch_place ? wispi_nesting_at(stream, catch_place) : 1;
        uint32_t keep = stream->calls.count;
        while (keep && stream->calls.stack[keep].slot == top->slot &&
               wispi_call_nesting(stream->calls.stack + keep) > nesting)
            keep--;
        wispi_end_calls(stream, keep, WISPI_ENDED_UNWOUND);
    }
    wispi_leave(stream);
}
