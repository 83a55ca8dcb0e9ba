/* How `wisp record --calls` tells a process to patch one of its modules. It never enters a trace.
 *
 * A plan is this header, the code of its trampolines, and then its tables. The process maps it near
 * the module. Places in the module are offsets from `base`, and all code is written as if the plan
 * were mapped at `base` too. */
#ifndef FORMAT_PATCH_PLAN_H
#define FORMAT_PATCH_PLAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define CAN_BE_PATCHED 1
#else
#define CAN_BE_PATCHED 0
#endif

/* A plan is passed in a file in memory, with all four of the first seals. */
enum { PLAN_SEALS = 15 };
#define PLAN_FILE_NAME "wisp-plan-"

typedef struct patch_plan {
    uint64_t base; /* An address, as in the module's file. */
    uint32_t code_end, size;
    uint32_t function_count, patch_count, fixup_count, origin_count, detour_count, argument_count;
    uint32_t low, high; /* The patches lie between these. */
    uint8_t is_arm64;
    uint8_t is_runtime;    /* The recorder may call it too. */
    uint8_t has_allocator; /* All of whose functions have detours. */
    uint8_t spare[5];      /* Plans are compared by their bytes. */
} patch_plan;

typedef struct planned_function {
    uint32_t start, size; /* Without its cold parts. */
    uint32_t first_patch;
    uint32_t patch_count : 23;
    uint32_t is_pinned : 1;   /* The budget must leave it. */
    uint32_t entry_depth : 8; /* What it has pushed by the time of its entry's probe. */
} planned_function;

enum { NEAR_JUMP_SIZE = 5, SHORT_JUMP_SIZE = 2, ARM64_JUMP_SIZE = 4 };

typedef enum {
    /* It may come and go at any time. */
    PLAIN_PATCH,
    /* A thread may be on its way to a hole, so only a pause can take these two back. The second
     * moves code to make room for the first, and is on its page. */
    HOLE_PATCH,
    LENDING_PATCH,
    /* It covers a ret, so the patches of the jumps to that must be there for as long. */
    COVERING_PATCH
} patch_role;

/* None crosses a page, since a write from another process can be cut short there. */
typedef struct planned_patch {
    uint32_t at;
    uint8_t size : 4; /* A short jump leads to a hole, and any other to a trampoline. */
    uint8_t role : 4;
    uint8_t span; /* Of the code that it takes the place of. */
    uint8_t jump[NEAR_JUMP_SIZE], original[NEAR_JUMP_SIZE];
} planned_patch;

static inline bool is_lasting(const planned_patch *patch)
{
    return patch->role == HOLE_PATCH || patch->role == LENDING_PATCH;
}

/* From `at` on, the trampolines stand for a place in the module, whose unwinding table applies. */
typedef struct planned_origin {
    uint32_t at, origin;
    uint16_t pushed;  /* The stack is so much deeper than it would be there. */
    uint16_t is_copy; /* Each later byte stands for a later place. */
} planned_origin;

typedef enum {
    ALLOCATES = 1, /* It may also free an old block, as realloc does. */
    ALLOCATES_PAGES,
    ALLOCATES_TEXT,
    ALLOCATES_OR_FREES, /* The old block goes even if it fails. */
    ALLOCATES_CALMLY,   /* A nothrow new, whose handler may free the program's blocks. */
    ALLOCATES_OR_THROWS,
    RESIZES_IN_PLACE,
    FREES,
    MAPS,
    UNMAPS,
    REMAPS,
    MOVES_BREAK,
    SETS_BREAK,
    BEGINS_EXIT,
    ENDS_PROCESS
} call_effect;

/* The last four count its arguments from 1, or are zero. The size is `size` times `count`. */
typedef struct call_shape {
    uint8_t effect, size, count, old, result;
} call_shape;

/* The entry of an allocator's function leads to the recorder, which calls the rest of it. */
typedef struct planned_detour {
    uint32_t function;
    uint32_t rest;               /* In the plan. */
    uint32_t calm;               /* In the module: its twin that throws nothing, or zero. */
    uint32_t own_start, own_end; /* Calls from here are the allocator's own business. */
    call_shape shape;
} planned_detour;

typedef enum { IN_REGISTER, IN_FLOAT_REGISTER, ON_STACK } argument_source;

/* The last three record nothing. They mark functions that the agent must hear of. */
typedef enum {
    SIGNED_VALUE,
    UNSIGNED_VALUE,
    FLOAT_VALUE,
    TEXT_VALUE,
    WATCH_PRCTL,
    WATCH_SYSCALL,
    WATCH_EXIT
} argument_kind;

/* Those of one function lie together. */
typedef struct planned_argument {
    uint32_t function; /* Its start. */
    uint16_t place;    /* Which of the arguments' registers, or how far above the caller's stack. */
    uint8_t source, kind, size, is_result;
    uint8_t is_alone; /* The function is patched only to be watched. */
    char label[53];
} planned_argument;

/* Below the plan lie the addresses of these routines, below those a probe for each function, and
 * below those one for each detour, which begins with the address to go to.
 * The first two take the probe. On x86-64 EXIT_ROUTINE takes the return address's place. */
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
    return (const planned_function *)((const char *)plan + plan->code_end);
}

static inline const planned_patch *patches_of(const patch_plan *plan)
{
    return (const planned_patch *)(functions_of(plan) + plan->function_count);
}

/* Each is the offset in the plan of a distance to the module. */
static inline const uint32_t *fixups_of(const patch_plan *plan)
{
    return (const uint32_t *)(patches_of(plan) + plan->patch_count);
}

static inline const planned_origin *origins_of(const patch_plan *plan)
{
    return (const planned_origin *)(fixups_of(plan) + plan->fixup_count);
}

static inline const planned_detour *detours_of(const patch_plan *plan)
{
    return (const planned_detour *)(origins_of(plan) + plan->origin_count);
}

static inline const planned_argument *arguments_of(const patch_plan *plan)
{
    return (const planned_argument *)(detours_of(plan) + plan->detour_count);
}

static inline const char *build_id_of(const patch_plan *plan)
{
    return (const char *)(arguments_of(plan) + plan->argument_count);
}

static inline const char *path_of(const patch_plan *plan)
{
    return build_id_of(plan) + strlen(build_id_of(plan)) + 1;
}

/* A plan in its process. This lies at the start of its area, before its probes and the plan. */
typedef struct patched_module {
    struct patched_module *next;
    const patch_plan *plan;
    uintptr_t base, file_offset;
    uint64_t inode;       /* Of its file, or zero if the path is sure to lead there. */
    uint32_t is_changing; /* `wisp record` is writing its patches. */
    uint32_t is_applied;  /* By the process itself. */
    void *unwinding;
} patched_module;

/* A distance is 32 bits on x86-64. On arm64 it is in a `b`, or in pages in an `adrp`. */
static inline void add_to_distance(const patch_plan *plan, unsigned char *field, int64_t more)
{
    uint32_t word;
    memcpy(&word, field, sizeof word);
    if (!plan->is_arm64) {
        word += (uint32_t)more;
    } else if (word >> 31) {
        uint32_t pages = (word >> 3 & 0x1ffffc) + (word >> 29 & 3) + (uint32_t)(more >> 12);
        word = (word & 0x9f00001f) | (pages & 3) << 29 | (pages & 0x1ffffc) << 3;
    } else {
        word = (word & 0xfc000000) | ((word + (uint32_t)(more >> 2)) & 0x3ffffff);
    }
    memcpy(field, &word, sizeof word);
}

/* Puts a patch into code, or takes it out. `shift` leads from the module's base to the mapped plan.
 * Returns false, and does nothing, if the code is not what was expected. */
static inline bool swap_patch(const patch_plan *plan, const planned_patch *patch, int64_t shift,
                              unsigned char *at, bool restores)
{
    unsigned char jump[NEAR_JUMP_SIZE];
    memcpy(jump, patch->jump, sizeof jump);
    if (patch->size != SHORT_JUMP_SIZE)
        add_to_distance(plan, jump + patch->size - sizeof(uint32_t), shift);
    bool is_expected =
        !memcmp(at, patch->original, patch->size) || (restores && !memcmp(at, jump, patch->size));
    if (is_expected)
        memcpy(at, restores ? patch->original : jump, patch->size);
    return is_expected;
}

#endif
