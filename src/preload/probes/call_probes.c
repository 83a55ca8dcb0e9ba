/* The fast paths of patched functions. This file is compiled to use no vector register. */
#include "preload/patched.h"

#if CAN_BE_PATCHED

static WISPI_THREAD_LOCAL probe_thread this_thread;

/* A program may have its own memcpy or the like, which the slow path then calls. That must not go
 * on for ever. A signal handler that leaves by longjmp leaves the depth too high. */
static WISPI_NOINLINE void go_slow(call_probe *probe, uintptr_t slot, const uintptr_t *registers,
                                   int routine)
{
    enum { MAX_DEPTH = 4, NEARBY = 1 << 16 };
    probe_thread *me = &WISPI_MINE(this_thread);
    uint32_t depth = me->slow_slot - slot - 1 < NEARBY ? me->slow_depth : 0;
    uintptr_t outer_slot = me->slow_slot;
    if (depth == MAX_DEPTH || !(wispi_is_awake() || (WISPI_LOAD(&is_retreating) && probe &&
                                                     !WISPI_LOAD(&probe->is_restored))))
        return;
    me->slow_slot = slot;
    me->slow_depth = depth + 1;
    run_slow_path(me, &(probe_hit){routine, probe, slot, registers, NULL});
    me->slow_depth = depth;
    me->slow_slot = outer_slot;
}

WISPI_INLINE wispi_stream *take_stream(const probe_thread *me, uintptr_t slot)
{
    wispi_stream *stream = me->stream;
    if (WISPI_UNLIKELY(!stream || !wispi_is_idle(&stream->writer, me->ticket)))
        return NULL;
    WISPI_STORE(&stream->writer.state, slot - 64);
    WISPI_BARRIER();
    return stream;
}

/* Ends the calls in this slot. Returns false if there is more to it. A call whose result or time is
 * wanted has a call site. */
WISPI_INLINE bool try_exit(uintptr_t slot)
{
    wispi_stream *stream = take_stream(&WISPI_MINE(this_thread), slot);
    if (WISPI_UNLIKELY(!stream))
        return false;
    wispi_writer *writer = &stream->writer;
    uint32_t count = stream->calls.count;
    for (; count && stream->calls.stack[count].slot <= slot; stream->calls.count = --count) {
        const wispi_call *call = stream->calls.stack + count;
        if (WISPI_UNLIKELY(call->slot != slot || call->call_site ||
                           !wispi_may_end(wispi_innermost(writer), WISPI_OWNED_BY_CALL + count) ||
                           count > stream->calls.quick_count ||
                           !wispi_put_short_end(writer, wispi_time_event()))) {
            wispi_leave(stream);
            return false;
        }
    }
    wispi_leave(stream);
    /* On a fiber, the top call may be on another stack. */
    return !stream->uses_fibers || !count || stream->calls.stack[count].slot - slot < 1 << 16;
}

void on_exit_by_jump(const void *unused, uintptr_t slot)
{
    (void)unused;
    if (WISPI_UNLIKELY(!try_exit(slot)))
        go_slow(NULL, slot, NULL, EXIT_ROUTINE);
}

void on_return(const void *unused, uintptr_t slot, const uintptr_t *registers)
{
    (void)unused;
    if (WISPI_UNLIKELY(!try_exit(slot)))
        go_slow(NULL, slot, registers, RETURN_ROUTINE);
}

/* An exit goes by its slot alone, so a call that is not recorded needs no place on the stack. */
static WISPI_NOINLINE void enter_otherwise(call_probe *probe, uintptr_t slot,
                                           const uintptr_t *registers, int routine)
{
    const probe_thread *me = &WISPI_MINE(this_thread);
    const wispi_stream *stream = me->stream;
    bool is_off = false;
    bool is_idle = stream && wispi_is_idle(&stream->writer, me->ticket);
    bool ends_caller = routine == TAIL_CALL_ROUTINE;
    if (WISPI_LOAD(&probe->is_removed)) {
        ends_caller = ends_caller && !(is_idle && leaves_exit_to(probe, &stream->calls, slot));
        is_off = WISPI_LOAD(&probe->is_restored) || ++probe->late_calls % LATE_CALLS_PER_TRY;
    } else if (is_idle && WISPI_ACQUIRE(&probe->hook.site) && !probe->argument_count &&
               !WISPI_LOAD(&is_retreating)) {
        const wispi_calls *calls = &stream->calls;
        is_off = wispi_is_off(WISPI_LOAD(&probe->hook.stamp), wispi_control(&stream->writer)) ||
                 (calls->count && calls->stack[calls->count].slot > slot &&
                  calls->stack[calls->count].depth >= stream->max_calls);
    }
    if (!is_off)
        go_slow(probe, slot, registers, routine);
    else if (ends_caller)
        on_exit_by_jump(NULL, slot);
}

WISPI_INLINE bool try_enter(call_probe *probe, uintptr_t slot, bool is_tail_call)
{
    probe_thread *me = &WISPI_MINE(this_thread);
    wispi_stream *stream = take_stream(me, slot);
    if (WISPI_UNLIKELY(!stream))
        return false;
    uint32_t count = stream->calls.count;
    bool is_done = false;
    if (WISPI_LIKELY(wispi_equals(&probe->hook.stamp, wispi_control(&stream->writer)) &&
                     count < stream->calls.quick_count && me->countdown)) {
        wispi_call *top = stream->calls.stack + count;
        uint32_t nesting = is_tail_call && top->slot == slot ? wispi_call_nesting(top) + 1 : 1;
        if (WISPI_LIKELY(nesting > 1 ? nesting <= LONGEST_TAIL_CHAIN : slot < top->slot)) {
            wispi_fill_call(top + 1, (uintptr_t)probe, 0, slot, slot,
                            wispi_call_rank(slot, nesting), top->depth + 1);
            stream->calls.count = count + 1;
            me->countdown--;
            is_done = wispi_put_short_begin(&stream->writer, probe->hook.id,
                                            WISPI_OWNED_BY_CALL + count + 1);
            if (WISPI_UNLIKELY(!is_done))
                stream->calls.count--;
        }
    }
    wispi_leave(stream);
    return is_done;
}

void on_entry(call_probe *probe, uintptr_t slot, const uintptr_t *registers)
{
    slot += probe->entry_depth;
    if (WISPI_UNLIKELY(!try_enter(probe, slot, false)))
        enter_otherwise(probe, slot, registers, ENTRY_ROUTINE);
}

void on_tail_call(call_probe *probe, uintptr_t slot, const uintptr_t *registers)
{
    if (WISPI_UNLIKELY(!try_enter(probe, slot, true)))
        enter_otherwise(probe, slot, registers, TAIL_CALL_ROUTINE);
}

#endif
