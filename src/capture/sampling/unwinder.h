/* Unwinds another process's stack: by the tables where there are some, and otherwise by frame
 * pointers or a search. */
#ifndef SAMPLING_UNWINDER_H
#define SAMPLING_UNWINDER_H

#include "capture/sampling/code_map.h"

typedef struct copied_stack {
    frame_registers registers;
    bool knows_fp;  /* The kernel does not show a blocked thread's. */
    uint64_t spare; /* A register in which assembly may keep the stack pointer, or zero. */
    const unsigned char *bytes; /* From the stack pointer up. */
    uint64_t size;
    /* What lies beyond the copy is read from this thread's memory, unless it is zero. */
    uint32_t tid;
    bool has_moved_on; /* So that memory is believed only if it leads to the outermost frame. */
    bool is_old;       /* It did so more than a few periods ago. */
} copied_stack;

typedef struct unwound_stack {
    uint32_t places[WISPI_MAX_STACK + 1]; /* From the innermost out. */
    size_t count;                         /* Zero if the process has no code at its pc. */
    uint64_t size;                        /* Of the stack that was used. */
    bool left_code;                       /* It ended at an address with no code that we know of. */
} unwound_stack;

void unwind_copy(code_map *map, wispi_array *space, const copied_stack *copy, unwound_stack *found);

#endif
