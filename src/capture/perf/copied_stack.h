/* Unwinds the copy of a stack that came with a sample. Only a build with CAN_UNWIND has this. */
#ifndef PERF_COPIED_STACK_H
#define PERF_COPIED_STACK_H

#include "capture/perf/code_map.h"

typedef struct copied_stack {
    frame_registers registers;
    const unsigned char *bytes; /* From the stack pointer up. */
    uint64_t size;
} copied_stack;

/* Gives places from the innermost out, and how many: none if the process has no code at its pc. */
size_t unwind_copy(code_map *map, wispi_array *space, copied_stack *copy,
                   uint32_t places[WISPI_MAX_STACK + 1]);

#endif
