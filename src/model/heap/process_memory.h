/* What `wisp record` saw of each process's memory from outside. */
#ifndef HEAP_PROCESS_MEMORY_H
#define HEAP_PROCESS_MEMORY_H

#include "format/memory.h"
#include "reader/index/trace.h"

typedef struct resident_size {
    int64_t time;
    uint64_t bytes;
    uint32_t process;
} resident_size;

typedef struct page_run {
    address_range range;
    uint64_t before; /* The bytes of the runs below it. */
} page_run;

typedef struct resident_pages {
    int64_t time;
    uint64_t bytes;
    wispi_array runs[PAGE_USES]; /* page_run, in order. */
} resident_pages;

typedef struct process_memory {
    uint64_t most_resident;
    resident_pages pages, later_pages; /* The first is the largest set. */

    bool is_scanned; /* And all of the scan is there. */
    bool has_older_blocks, uses_slack;
    int64_t scan_time;
    uint64_t pairs_seen;
    wispi_array roots, allocator_roots; /* address_range, by their starts. */
    wispi_array pointers;               /* Bytes: pieces, each after its size in 16 bits. */
} process_memory;

typedef struct trace_memory {
    wispi_array processes; /* process_memory, numbered as the trace's. */
    wispi_array sizes;     /* resident_size, by time. */
} trace_memory;

trace_memory read_trace_memory(const wispi_trace *trace, bool wants_only_sizes);
void free_trace_memory(trace_memory *memory);

static inline process_memory *memory_of(const trace_memory *memory, uint32_t process)
{
    return WISPI_AT(process_memory, memory->processes, process);
}

/* How many bytes of the range were resident. */
uint64_t resident_within(const wispi_array *runs, uint64_t start, uint64_t end);

/* Set the first, and zero the rest. */
typedef struct pair_reader {
    wispi_bytes piece;
    uint64_t first, second;
} pair_reader;

WISPI_INLINE bool next_pair(pair_reader *reader)
{
    uint64_t first, second;
    if (!wispi_take_varint(&reader->piece, &first) || !wispi_take_varint(&reader->piece, &second))
        return false;
    reader->first += first;
    reader->second += second >> 1 ^ (0 - (second & 1));
    return true;
}

#endif
