/* Plans the patches that put a probe at each entry and exit of a module's functions. */
#ifndef PATCHING_PLANNER_H
#define PATCHING_PLANNER_H

#include "util/containers.h"

typedef enum {
    CAN_BE_PROBED,
    HAS_NO_ROOM,
    HAS_DATA,
    SHARES_CODE,
    HAS_UNKNOWN_JUMPS,
    HAS_ODD_FRAME,
    PASSES_FLAGS,
    HAS_SEQUENCE,
    IS_INDIRECT,
    LEAVING_REASONS
} leaving_reason;

typedef struct module_plan {
    const char *refusal; /* Why none of it is patched, in words that follow "it", or NULL. */
    wispi_array bytes;   /* A patch_plan. */
    size_t patched, detoured;
    uint64_t missed; /* The address of an allocator's function that could have no detour. */
    wispi_array left[LEAVING_REASONS]; /* uint64_t: the addresses of functions. */
} module_plan;

/* Which functions to patch. With neither test, all are. */
typedef struct function_choice {
    bool (*has_address)(void *context, uint64_t address, uint32_t size);
    bool (*has_symbol)(void *context, const char *name, uint64_t address);
    void *context;
    bool wants_detours, is_library;
    bool wants_none; /* But for those. */
} function_choice;

/* Takes the handle of an ELF file. */
module_plan plan_module(int handle, function_choice choice);

#endif
