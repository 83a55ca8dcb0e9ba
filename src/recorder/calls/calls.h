/* Calls that -finstrument-functions reports. Each thread has a stack of them, recorded or not, with
 * their places on the processor's stack. Those tell when a call was left without its exit hook. */
#ifndef WISPI_CALLS_H
#define WISPI_CALLS_H

#include "recorder/core/process.h"

enum { WISPI_HOOK_TABLE = 1 << 16, WISPI_HOOK_PROBES = 4, WISPI_NESTING_BITS = 12 };

/* One place in the code that calls the entry hook. A function has one for each time that it was
 * inlined. Threads may race to fill it in. */
typedef struct wispi_hook {
    uintptr_t place, function;
    uint32_t stamp, id;  /* As its site's. */
    uint32_t frame_size; /* From the stack pointer up to the return address. */
    uint32_t nesting;    /* From 1: its rank among the calls that share a frame. */
    wisp_site *site;
} wispi_hook;

/* What a hook was told, and where it was called. */
typedef struct wispi_hook_call {
    uintptr_t function, call_site, place, stack;
} wispi_hook_call;

/* A function's site has these bytes for a name. */
typedef struct wispi_function_key {
    wisp_site *module;
    uintptr_t address;
} wispi_function_key;

#ifdef WISPI_SINGLE_HEADER
static wispi_hook *wispi_hook_table[WISPI_HOOK_TABLE];
#else
extern wispi_hook *wispi_hook_table[WISPI_HOOK_TABLE];
#endif

WISPI_INLINE wispi_hook **wispi_hook_entry(uintptr_t place, uintptr_t probe)
{
    return wispi_hook_table + (((place >> 3) + probe) & (WISPI_HOOK_TABLE - 1));
}

WISPI_INLINE bool wispi_is_hook(const wispi_hook *hook, uintptr_t place, uintptr_t function)
{
    return wispi_holds(&hook->place, place) && wispi_holds(&hook->function, function);
}

WISPI_INLINE wispi_hook *wispi_cached_hook(uintptr_t place, uintptr_t function)
{
    uintptr_t probe;
    wispi_hook *first = WISPI_ACQUIRE(wispi_hook_entry(place, 0));
    if (WISPI_UNLIKELY(!first) || WISPI_LIKELY(wispi_is_hook(first, place, function)))
        return first;
    for (probe = 1; probe < WISPI_HOOK_PROBES; probe++) {
        wispi_hook *hook = WISPI_ACQUIRE(wispi_hook_entry(place, probe));
        if (!hook || wispi_is_hook(hook, place, function))
            return hook;
    }
    return NULL;
}

/* Falls as calls nest, whether they have frames of their own or were inlined. */
WISPI_INLINE uint64_t wispi_call_rank(uintptr_t slot, uint32_t nesting)
{
    return ((uint64_t)slot << WISPI_NESTING_BITS) - nesting;
}

WISPI_INLINE uint32_t wispi_call_nesting(const wispi_call *call)
{
    return (uint32_t)(((uint64_t)call->slot << WISPI_NESTING_BITS) - call->rank);
}

/* It is on the stack once the count has been raised. */
WISPI_INLINE void wispi_fill_call(wispi_call *call, uintptr_t function, uintptr_t call_site,
                                  uintptr_t stack, uintptr_t slot, uint64_t rank, uint32_t depth)
{
    /* Atomic only to keep GCC from pairing these stores through vector registers. */
    WISPI_STORE(&call->function, function);
    WISPI_STORE(&call->call_site, call_site);
    WISPI_STORE(&call->slot, slot);
    call->rank = rank;
    WISPI_STORE(&call->frame_size, (uint32_t)(slot - stack));
    call->depth = depth;
    WISPI_BARRIER();
}

/* ---- calls.c: on an entered stream ---- */

/* Pushes a call, and begins its span if that is wanted. Without a hook, it is counted as lost. */
WISPI_INTERNAL void wispi_open_call(wispi_stream *stream, wispi_hook *hook,
                                    const wispi_hook_call *at, uintptr_t slot, uint32_t nesting);

/* ---- hook_table.c: on an entered stream ---- */

/* These two fail only for want of memory. */
WISPI_INTERNAL bool wispi_locate(uintptr_t address, wispi_function_key *key);
WISPI_INTERNAL wisp_site *wispi_function_site(uintptr_t address, uint32_t flags);
WISPI_INTERNAL bool wispi_traces_calls(void);
/* NULL if there is no memory. A function of zero stands for a place where exceptions are caught. */
WISPI_INTERNAL wispi_hook *wispi_find_hook(wispi_stream *stream, uintptr_t place,
                                           uintptr_t function);
WISPI_INTERNAL wispi_site_state wispi_check_hook(wispi_stream *stream, wispi_hook *hook);

/* ---- questions.c ---- */

/* These ask `wisp record` about an address, or that of a function's site. Zero if there is no
 * answer. */
WISPI_INTERNAL uint64_t wispi_ask_at(wispi_stream *stream, uint32_t kind, wispi_function_key key);
WISPI_INTERNAL uint32_t wispi_ask(wispi_stream *stream, uint32_t kind, const wisp_site *site);

/* ---- unwind.c: on an entered stream ---- */

/* Ends the calls that cannot be around a new one, and learns the hook's frame. Returns the slot. */
WISPI_INTERNAL uintptr_t wispi_place_call(wispi_stream *stream, wispi_hook *hook,
                                          const wispi_hook_call *at);
WISPI_INTERNAL void wispi_return_from_call(wispi_stream *stream, const wispi_hook_call *at);

#endif
