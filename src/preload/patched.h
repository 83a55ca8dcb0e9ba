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

/* It begins as zeros, but for its depth. */
typedef union call_probe {
    struct {
        wispi_hook hook; /* Its `function` is this probe. */
        const planned_argument *arguments;
        uint32_t hits;       /* How often it was drawn while calls were over the budget. */
        uint32_t late_calls; /* Since it was removed. */
        uint8_t entry_depth, argument_count;
        uint8_t is_runtime, is_pinned;
        uint8_t long_calls;  /* A score, which rises while its drawn calls take long. */
        uint8_t ends_others; /* A recorded call has lately jumped to it, and so needs its exits. */
        uint8_t is_removed;  /* By the budget. */
        uint8_t is_restored; /* Only tail calls still come to it. */
    };
    char room[PROBE_SIZE];
} call_probe;

/* One call in so many is drawn for the budget, and a round of draws is judged together. */
enum { DRAWS = 64 };

typedef struct budget_round {
    call_probe *drawn[DRAWS];
    uint64_t cpu_ns;
    uint32_t count, calls, random;
    uint32_t futile_rounds; /* In a row, that were over the budget and removed nothing. */
    bool is_calm;
} budget_round;

/* The probes' view of their thread. */
typedef struct probe_thread {
    wispi_stream *stream;
    uintptr_t ticket;    /* While it is zero, there is no stream. */
    uint32_t countdown;  /* Calls until one is drawn. */
    uint32_t slow_depth; /* Slow paths under way, of which the innermost has this slot: */
    uintptr_t slow_slot;
    budget_round round;
} probe_thread;

/* At a tail call of a removed probe: can the caller go on until that function's exit? */
static inline bool leaves_exit_to(call_probe *probe, const wispi_calls *calls, uintptr_t slot)
{
    bool is_waiting = calls->count && calls->stack[calls->count].slot == slot;
    if (is_waiting && !WISPI_LOAD(&probe->ends_others))
        WISPI_STORE(&probe->ends_others, 1);
    return !WISPI_LOAD(&probe->is_restored);
}

enum { LONGEST_TAIL_CHAIN = 16, LATE_CALLS_PER_TRY = 256 };

typedef struct probe_hit {
    int routine;
    call_probe *probe; /* NULL at an exit. */
    /* It tells a call from those around it. On x86-64 the return address is there, and on arm64 it
     * is the caller's stack pointer. */
    uintptr_t slot;
    const uintptr_t *registers;   /* As the routine saved them. */
    const unsigned char *vectors; /* The first vector registers, of 16 bytes each. */
} probe_hit;

/* ---- probes/routines.c ---- */

/* Returns false if the processor cannot save all its registers. */
bool fill_routines(void (*routines[ROUTINE_COUNT])(void));
/* Runs probe_slowly, and keeps the vector registers. */
void run_slow_path(probe_thread *thread, probe_hit *hit);

/* The register of a result, and those of the arguments, by their order. */
static inline uintptr_t result_register(const probe_hit *hit)
{
#ifdef __x86_64__
    return hit->registers[7];
#else
    return hit->registers[20];
#endif
}

static inline uintptr_t argument_register(const probe_hit *hit, size_t number)
{
#ifdef __x86_64__
    return hit->registers[number ? number - 1 : 9];
#else
    return hit->registers[number ? number - 1 : 20];
#endif
}

/* ---- probes/call_probes.c: the routines call these ---- */

void on_entry(call_probe *probe, uintptr_t slot, const uintptr_t *registers);
void on_tail_call(call_probe *probe, uintptr_t slot, const uintptr_t *registers);
void on_exit_by_jump(const void *unused, uintptr_t slot);
void on_return(const void *unused, uintptr_t slot, const uintptr_t *registers);

/* ---- probes/patched_modules.c: libwisp-preload.so has none of these ---- */

extern patched_module *patched_modules;

/* Maps the plan's file, or with a negative handle copies it. Returns NULL if there is no room. */
patched_module *place_plan(patched_module model, int handle);
/* Returns false if the code is not what was expected. */
bool apply_patches(const patched_module *module);
/* Returns NULL unless it is a probe. */
__attribute__((weak)) const patched_module *module_of_probe(uintptr_t probe,
                                                            const planned_function **function);
/* These two with the lock. The first returns false if it is to be tried again. */
__attribute__((weak)) bool restore_function(const call_probe *probe);
void restore_module(const patched_module *module);

static inline call_probe *probe_of(const patched_module *module, uint32_t function)
{
    return (call_probe *)((uintptr_t)module->plan + (uintptr_t)place_of_probe(function));
}

/* ---- probes/patching.c ---- */

/* Patches the modules that the program starts with, unless that is done. */
void patch_at_start(void);
/* Until then, no function is known to have a detour or to have none. */
bool has_patched_at_start(void);

/* ---- probes/unwinding_tables.c ---- */

void describe_trampolines(patched_module *module);

/* ---- recorder/patched_calls.c ---- */

void probe_slowly(probe_thread *thread, const probe_hit *hit);
/* Set once nobody will take the patches out but the process itself. */
extern uint32_t is_retreating;

/* ---- recorder/plan_requests.c: in a side task ---- */

/* The plan for the module at an address, or NULL. It is to be unmapped, and its handle closed
 * unless that is negative. */
const patch_plan *ask_for_plan(uintptr_t address, int *handle);

#endif
