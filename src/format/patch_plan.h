/* How `wisp record --calls` tells a process to patch one of its modules. It never enters a trace.
 *
 * A plan is this header, its functions, patches and fixups, and the code of its trampolines. Places
 * are offsets from `base`. All code is written as if the trampolines began at `base` too. */
#ifndef FORMAT_PATCH_PLAN_H
#define FORMAT_PATCH_PLAN_H

#include <stdint.h>

#if defined(__linux__) && defined(__x86_64__) && defined(__LP64__)
#define CAN_BE_PATCHED 1
#else
#define CAN_BE_PATCHED 0
#endif

/* A plan is passed in a file in memory, with all four of the first seals. */
enum { PLAN_SEALS = 15 };

typedef struct patch_plan {
    uint64_t base; /* An address, as in the module's file. */
    uint32_t function_count, patch_count, fixup_count, code_size;
    uint32_t low, high; /* The patches lie between these. */
} patch_plan;

typedef struct planned_function {
    uint32_t start;
    uint32_t first_patch, patch_count;
} planned_function;

enum { NEAR_JUMP_SIZE = 5, SHORT_JUMP_SIZE = 2 };

typedef struct planned_patch {
    uint32_t at;
    uint8_t size;       /* A near jump leads to a trampoline, and a short one to a near one. */
    uint8_t is_lasting; /* A thread may be on its way there, so it is never taken back. */
    uint8_t jump[NEAR_JUMP_SIZE], original[NEAR_JUMP_SIZE];
} planned_patch;

/* Below the trampolines lie the addresses of these routines, and below those a probe for each
 * function. The first three take rdi: the probe, or for EXIT_ROUTINE the return address's place. */
enum { ENTRY_ROUTINE, TAIL_CALL_ROUTINE, EXIT_ROUTINE, RETURN_ROUTINE, ROUTINE_COUNT };
enum { PROBE_SIZE = 64 };

static inline int64_t place_of_routine(int routine)
{
    return (int64_t)routine * 8 - PROBE_SIZE;
}

static inline int64_t place_of_probe(uint32_t function)
{
    return -((int64_t)function + 2) * PROBE_SIZE;
}

static inline const planned_function *functions_of(const patch_plan *plan)
{
    return (const planned_function *)(plan + 1);
}

static inline const planned_patch *patches_of(const patch_plan *plan)
{
    return (const planned_patch *)(functions_of(plan) + plan->function_count);
}

/* Each is the offset in the code of a 32-bit distance to the module. */
static inline const uint32_t *fixups_of(const patch_plan *plan)
{
    return (const uint32_t *)(patches_of(plan) + plan->patch_count);
}

static inline const unsigned char *trampolines_of(const patch_plan *plan)
{
    return (const unsigned char *)(fixups_of(plan) + plan->fixup_count);
}

#endif
