/* Knows the functions of the common allocators by their symbols. */
#ifndef PATCHING_ALLOCATORS_H
#define PATCHING_ALLOCATORS_H

#include "format/patch_plan.h"
#include "util/containers.h"

#include <gelf.h>

typedef struct allocator_entry {
    uint64_t address, calm, own_start, own_end; /* As in planned_detour. */
    call_shape shape;
} allocator_entry;

/* Gives an allocator_entry for each function that is to have a detour. A malloc of an unknown make
 * gets none: its callers may rely on its keeping registers, or have it inlined. */
wispi_array find_allocator_entries(Elf *elf, bool is_library);

#endif
