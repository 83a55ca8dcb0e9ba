/* What `wisp record --heap` sees of a process's memory from outside. */
#ifndef FORMAT_MEMORY_H
#define FORMAT_MEMORY_H

#include <stdint.h>

/* The site of a WISPI_MEMORY event. Those from MEMORY_PAGES on have lists of pairs. */
typedef enum {
    MEMORY_RESIDENT = 1,
    MEMORY_SCANNED,
    MEMORY_POINTERS,
    MEMORY_ROOTS,
    MEMORY_ALLOCATOR_ROOTS,
    MEMORY_PAGES /* Plus a page_use. */
} memory_part;

/* Flags of MEMORY_SCANNED. Slack is what an allocator gives beyond the size that was asked for. */
enum { HAS_OLDER_BLOCKS = 1, USES_SLACK = 2 };

typedef enum {
    PAGES_ANONYMOUS,
    PAGES_OF_STACKS,
    PAGES_OF_FILES,
    PAGES_OF_WISP,
    PAGE_USES
} page_use;

typedef struct address_range {
    uint64_t start, end;
} address_range;

enum { SAVED_REGISTERS = 11, BUSY_STRIPES = 64 };

/* It counts the threads that are inside a call of the allocator. */
typedef struct busy_stripe {
    _Alignas(64) uint32_t count;
} busy_stripe;

/* What a process shows to `wisp record` when it ends. It never enters a trace. */
typedef struct heap_ending {
    uint64_t trace_id, process, own_tid;
    uint64_t has_older_blocks, uses_slack;
    uint64_t sp, thread_pointer, registers[SAVED_REGISTERS]; /* As they were at its call of exit. */
    uint64_t stripes;                                        /* Their address. */
} heap_ending;

#endif
