/* Writes what the sampler sees: stacks as names of process 0, and events in kernel chunks. */
#ifndef SAMPLING_KERNEL_EVENTS_H
#define SAMPLING_KERNEL_EVENTS_H

#include "capture/sampling/code_map.h"
#include "writer/kernel_chunks.h"

/* Set `chunks.names` and `code`, and zero the rest. */
typedef struct kernel_events {
    kernel_chunks chunks;
    code_map *code;

    wispi_map module_sites; /* By module. */
    wispi_map stacks;       /* By the caller's stack and a place. */
    wispi_map named;        /* By place. */
    uint32_t last_site, last_stack;

    /* Events come out of order, and wait here for the next flush. */
    wispi_array pending, encoded;
} kernel_events;

/* Takes places from the innermost out. With none, the thread was in the kernel and nowhere else. */
uint32_t store_stack(kernel_events *log, const uint32_t *places, size_t count);
/* Names a place whose module has no file. */
void store_place_name(kernel_events *log, uint32_t place, const char *name);

void observe(kernel_events *log, uint32_t kind, uint64_t ns, uint32_t task,
             const wispi_value *values, uint32_t count);
void flush_kernel_events(kernel_events *log);
void free_kernel_events(kernel_events *log);

#endif
