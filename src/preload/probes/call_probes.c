/* The fast paths that patched functions call. Those expect every register to be kept, so this file
 * is compiled to use no vector register, and its routines save the others that they use. */
#include "preload/patched.h"

#if CAN_BE_PATCHED

#include <cpuid.h>

#define KEEPS_REGISTERS __attribute__((no_caller_saved_registers, noinline))

/* x87, SSE, AVX and AVX-512: all that the C library may touch. */
enum { SAVED_STATES = 0xe7, STATE_SIZE = 2688, STATE_HEADER = 512, STATE_AREAS = 256 };

typedef struct state_area {
    _Alignas(64) unsigned char bytes[STATE_SIZE];
    uint32_t is_taken;
} state_area;

static WISPI_THREAD_LOCAL probe_thread me;

WISPI_INLINE void run_saved(state_area *area, call_probe *probe, uintptr_t slot, bool is_tail_call)
{
    __asm__ __volatile__("xsave64 %0" : "+m"(area->bytes) : "a"(SAVED_STATES), "d"(0) : "memory");
    probe_slowly(&me, probe, slot, is_tail_call);
    __asm__ __volatile__("xrstor64 %0" : : "m"(area->bytes), "a"(SAVED_STATES), "d"(0) : "memory");
}

static WISPI_NOINLINE void run_saved_on_stack(call_probe *probe, uintptr_t slot, bool is_tail_call)
{
    state_area area;
    for (volatile unsigned char *at = area.bytes + STATE_HEADER;
         at < area.bytes + STATE_HEADER + 64;)
        *at++ = 0;
    run_saved(&area, probe, slot, is_tail_call);
}

/* The saved state is too large for a small stack. */
static WISPI_NOINLINE __attribute__((force_align_arg_pointer)) void
run_slow_path(call_probe *probe, uintptr_t slot, bool is_tail_call)
{
    static state_area areas[STATE_AREAS];
    size_t first = (size_t)((uintptr_t)&me / WISPI_PAGE * 0x9e3779b1 >> 16);
    for (size_t i = 0; i < STATE_AREAS; i++) {
        state_area *area = areas + (first + i) % STATE_AREAS;
        if (WISPI_SWAP(&area->is_taken, 1u))
            continue;
        run_saved(area, probe, slot, is_tail_call);
        WISPI_RELEASE(&area->is_taken, 0u);
        return;
    }
    run_saved_on_stack(probe, slot, is_tail_call);
}

/* A program may have its own memcpy or the like, which the slow path then calls. That must not go
 * on for ever. A signal handler that leaves by longjmp leaves the depth too high. */
static KEEPS_REGISTERS void go_slow(call_probe *probe, uintptr_t slot, bool is_tail_call)
{
    enum { MAX_DEPTH = 4, NEARBY = 1 << 16 };
    uint32_t depth = me.slow_slot - slot - 1 < NEARBY ? me.slow_depth : 0;
    uintptr_t outer_slot = me.slow_slot;
    if (!wispi_is_awake() || depth == MAX_DEPTH)
        return;
    me.slow_slot = slot;
    me.slow_depth = depth + 1;
    run_slow_path(probe, slot, is_tail_call);
    me.slow_depth = depth;
    me.slow_slot = outer_slot;
}

WISPI_INLINE wispi_stream *take_stream(uintptr_t slot)
{
    wispi_stream *stream = me.stream;
    if (WISPI_UNLIKELY(!stream || !wispi_is_idle(&stream->writer, me.ticket)))
        return NULL;
    WISPI_STORE(&stream->writer.state, slot - 64);
    WISPI_BARRIER();
    return stream;
}

/* Ends the calls whose return address is in this slot. Returns false if there is more to it. */
WISPI_INLINE bool try_exit(uintptr_t slot)
{
    wispi_stream *stream = take_stream(slot);
    if (WISPI_UNLIKELY(!stream))
        return false;
    wispi_writer *writer = &stream->writer;
    uint32_t count = stream->calls.count;
    for (; count && stream->calls.stack[count].slot <= slot; stream->calls.count = --count) {
        const wispi_active_span *frame = writer->stack + writer->depth;
        if (WISPI_UNLIKELY(stream->calls.stack[count].slot != slot ||
                           frame->owner != WISPI_OWNED_BY_CALL + count ||
                           count > stream->calls.quick_count || writer->skipped ||
                           !wispi_put_short_end(writer, wispi_time_event(), frame))) {
            wispi_leave(stream);
            return false;
        }
    }
    wispi_leave(stream);
    /* On a fiber, the top call may be on another stack. */
    return !stream->uses_fibers || !count || stream->calls.stack[count].slot - slot < 1 << 16;
}

static KEEPS_REGISTERS void exit_at(uintptr_t slot)
{
    if (WISPI_UNLIKELY(!try_exit(slot)))
        go_slow(NULL, slot, false);
}

/* A patched ret jumps here, so this returns to that function's caller. */
static KEEPS_REGISTERS void exit_and_return(void)
{
    uintptr_t slot = (uintptr_t)__builtin_dwarf_cfa() - sizeof slot;
    if (WISPI_UNLIKELY(!try_exit(slot)))
        go_slow(NULL, slot, false);
}

/* An exit goes by its slot alone, so a call that is not recorded needs no place on the stack. */
static KEEPS_REGISTERS void enter_otherwise(call_probe *probe, uintptr_t slot, bool is_tail_call)
{
    const wispi_stream *stream = me.stream;
    bool is_off = false;
    if (WISPI_LOAD(&probe->is_removed)) {
        is_off = WISPI_LOAD(&probe->is_restored) || ++probe->late_calls % LATE_CALLS_PER_TRY;
    } else if (stream && wispi_is_idle(&stream->writer, me.ticket)) {
        const wispi_calls *calls = &stream->calls;
        is_off = wispi_is_off(WISPI_LOAD(&probe->hook.stamp), wispi_control(&stream->writer)) ||
                 (calls->count && calls->stack[calls->count].slot > slot &&
                  calls->stack[calls->count].depth >= stream->max_calls);
    }
    if (!is_off)
        go_slow(probe, slot, is_tail_call);
    else if (is_tail_call)
        exit_at(slot);
}

WISPI_INLINE bool try_enter(call_probe *probe, uintptr_t slot, bool is_tail_call)
{
    wispi_stream *stream = take_stream(slot);
    if (WISPI_UNLIKELY(!stream))
        return false;
    uint32_t count = stream->calls.count;
    bool is_done = false;
    if (WISPI_LIKELY(WISPI_ACQUIRE(&probe->hook.stamp) == wispi_control(&stream->writer) &&
                     count < stream->calls.quick_count && me.countdown)) {
        wispi_call *top = stream->calls.stack + count;
        uint32_t nesting = is_tail_call && top->slot == slot ? wispi_call_nesting(top) + 1 : 1;
        if (WISPI_LIKELY(nesting > 1 ? nesting <= LONGEST_TAIL_CHAIN : slot < top->slot)) {
            wispi_fill_call(top + 1, (uintptr_t)probe, 0, slot, slot,
                            wispi_call_rank(slot, nesting), top->depth + 1);
            stream->calls.count = count + 1;
            me.countdown--;
            is_done = wispi_put_short_begin(&stream->writer, wispi_time_event(), probe->hook.id,
                                            WISPI_OWNED_BY_CALL + count + 1);
            if (WISPI_UNLIKELY(!is_done))
                stream->calls.count--;
        }
    }
    wispi_leave(stream);
    return is_done;
}

/* The trampoline has pushed one word. */
#define SLOT_OF_CALLER ((uintptr_t)__builtin_dwarf_cfa() + sizeof(uintptr_t))

static KEEPS_REGISTERS void enter(call_probe *probe)
{
    if (WISPI_UNLIKELY(!try_enter(probe, SLOT_OF_CALLER, false)))
        enter_otherwise(probe, SLOT_OF_CALLER, false);
}

static KEEPS_REGISTERS void enter_at_tail(call_probe *probe)
{
    if (WISPI_UNLIKELY(!try_enter(probe, SLOT_OF_CALLER, true)))
        enter_otherwise(probe, SLOT_OF_CALLER, true);
}

bool fill_routines(void (*routines[ROUTINE_COUNT])(void))
{
    static unsigned features;
    unsigned other;
    routines[ENTRY_ROUTINE] = (void (*)(void))enter;
    routines[TAIL_CALL_ROUTINE] = (void (*)(void))enter_at_tail;
    routines[EXIT_ROUTINE] = (void (*)(void))exit_at;
    routines[RETURN_ROUTINE] = (void (*)(void))exit_and_return;
    if (!features)
        __get_cpuid(1, &other, &other, &features, &other);
    return features & bit_OSXSAVE;
}

#endif
