/* The live bytes of each heap over time: at every change, or thinned for an export. */
#ifndef HEAP_HEAP_SIZES_H
#define HEAP_HEAP_SIZES_H

#include "model/heap/blocks.h"
#include "model/heap/process_memory.h"

/* ---- Every change ---- */

typedef struct size_change {
    uint32_t heap; /* Numbered from zero. */
    block_heap owner;
    int64_t time;   /* Never runs back. */
    uint64_t bytes; /* Those that are live afterwards. */
} size_change;

/* It must not move while it is open. */
typedef struct size_reader {
    block_reader blocks;
    wispi_array live; /* uint64_t, by heap */
    trace_memory memory;
    size_t next_resident;
    size_change next; /* Of the blocks. */
    bool has_next;
} size_reader;

/* Every heap is followed, whatever the filter. What is resident counts as one more. */
void open_sizes(size_reader *reader, const trace_filter *filter);
/* Returns false at the end. */
bool next_size_change(size_reader *reader, size_change *change);
void close_sizes(size_reader *reader);

/* ---- Thinned, so that every peak and trough stays ---- */

/* A kind of event that no trace has. Its duration is the bytes, its stack is the string that names
 * the pool, and its track is any of its process that is shown. */
enum { HEAP_SIZE = 1 << 16 };

typedef struct heap_sizes {
    bool is_read;
    wispi_array points;
    size_t next;
} heap_sizes;

/* Changes before `since`, or before the filter's range, are taken as one. */
void read_heap_sizes(heap_sizes *sizes, const trace_filter *filter, int64_t since);
/* INT64_MAX at the end. */
int64_t next_heap_time(const heap_sizes *sizes);
wispi_event take_heap_size(heap_sizes *sizes);

/* The name of a counter or of a heap's size. It may point into `scratch`. */
wispi_string counter_name(const wispi_trace *trace, const wispi_event *event,
                          wispi_builder *scratch);
wispi_value counter_value(const wispi_event *event);

#endif
