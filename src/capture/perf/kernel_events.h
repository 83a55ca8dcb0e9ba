/* Writes what the kernel told us: stacks as names of process 0, and events in observed chunks. */
#ifndef PERF_KERNEL_EVENTS_H
#define PERF_KERNEL_EVENTS_H

#include "capture/perf/code_map.h"
#include "writer/metadata.h"

/* Set the first two fields, and zero the rest. */
typedef struct kernel_events {
    metadata_writer *names;
    const code_map *code;

    wispi_map module_sites; /* By module. */
    wispi_map stacks;       /* By the caller's stack and a place. */
    uint32_t last_site, last_stack, kernel_stack;

    wispi_array chunk; /* Bytes. */
    uint64_t start_ns, last_ns, sequence, events_before;
    uint32_t events;
} kernel_events;

/* Takes places from the innermost out. With none, the thread was in the kernel and nowhere else. */
uint32_t store_stack(kernel_events *log, const uint32_t *places, size_t count);
void observe(kernel_events *log, uint32_t kind, uint64_t ns, uint32_t task,
             const wispi_value *values, uint32_t count);
void count_lost(kernel_events *log, uint64_t events);
void flush_kernel_events(kernel_events *log);
void free_kernel_events(kernel_events *log);

#endif
