/* What the probes of patched functions, the patcher and the recorder tell each other. */
#ifndef PRELOAD_PATCHED_H
#define PRELOAD_PATCHED_H

#include "format/patch_plan.h"

#include <stdbool.h>
#include <stddef.h>

#ifndef WISPI_PRELOADED
#define WISPI_PRELOADED 1
#include "recorder/calls/calls.h"
#endif

/* It begins as zeros. */
typedef union call_probe {
    struct {
        wispi_hook hook;      /* Its `function` is this probe. */
        uint32_t is_removed;  /* By the budget. */
        uint32_t is_restored; /* Only tail calls still come to it. */
        uint32_t hits;        /* How often it was drawn while calls were over the budget. */
        uint32_t late_calls;  /* Since it was removed. */
    };
    char room[PROBE_SIZE];
} call_probe;

/* The fast path's view of its thread. */
typedef struct probe_thread {
    wispi_stream *stream;
    uintptr_t ticket;    /* While it is zero, there is no stream. */
    uint32_t slow_depth; /* Slow paths under way, of which the innermost has this slot: */
    uintptr_t slow_slot;
    uint32_t countdown; /* Calls until one is drawn for the budget. */
} probe_thread;

enum { LONGEST_TAIL_CHAIN = 16, LATE_CALLS_PER_TRY = 256 };

/* ---- recorder/patched_calls.c ---- */

/* `slot` is where the return address is. A probe of NULL stands for an exit. */
void probe_slowly(probe_thread *thread, call_probe *probe, uintptr_t slot, bool is_tail_call);
/* In a side task. Returns a handle, or -1 and perhaps why that is a fault. */
int ask_for_plan(uintptr_t address, const char **path, const char **why);

/* ---- probes/patching.c: only libwisp-probes.so has these ---- */

/* Returns zero unless it is a probe. */
__attribute__((weak)) uintptr_t function_of_probe(uintptr_t probe);
/* With the lock. */
__attribute__((weak)) void restore_function(const call_probe *probe);

/* ---- probes/call_probes.c ---- */

/* Returns false if the processor cannot save all its registers. */
bool fill_routines(void (*routines[ROUTINE_COUNT])(void));

#endif
