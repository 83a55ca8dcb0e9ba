/* Matches allocations with their frees. Memory follows the live blocks and the distinct origins. */
#ifndef HEAP_BLOCKS_H
#define HEAP_BLOCKS_H

#include "model/heap/block_table.h"
#include "model/heap/mapped_ranges.h"

/* One pool of one process. */
typedef struct block_heap {
    uint32_t process;
    uint32_t pool;           /* A string. */
    bool is_malloc, is_mmap; /* These are the probes', not pools of the same names. */
    uint32_t mapped;         /* The root of its ranges. */
    double sample_size;      /* Zero unless it has only a sample of its blocks. */
    int64_t end; /* When Wisp began to leave a running process. Then only frees were recorded. */
} block_heap;

/* What blocks have in common that were allocated alike. */
typedef struct block_origin {
    uint32_t heap;
    uint32_t site; /* The pool's, where it was named. */
    uint32_t stack;
    uint32_t high_size;
    enclosing_span around;
} block_origin;

typedef enum {
    BLOCK_ALLOCATED,
    BLOCK_FREED,
    BLOCK_DISPLACED, /* Its address was given out again, so its free is missing. */
    BLOCK_REVIVED,   /* A realloc failed: this undoes the BLOCK_FREED, whose `ended` it repeats. */
    BLOCK_UNKNOWN,   /* A free with no allocation. It has no size, birth or origin. */
    BLOCK_LEFT       /* Still live at the end. These come last. */
} block_fate;

typedef struct block_amount {
    uint64_t blocks, bytes;
} block_amount;

typedef struct block_change {
    block_fate fate;
    bool is_chosen; /* The event itself, as in `enclosing_span`. The origin tells of the block. */
    bool is_freed_later; /* For BLOCK_LEFT: after its heap's end. */
    uint32_t track;      /* Of the event, or for BLOCK_LEFT of the allocation. */
    uint32_t heap, origin;
    uint64_t address, size;
    block_amount weight; /* What it stands for, which in a sample is more than itself. */
    int64_t time;        /* Never runs back. */
    int64_t born, ended;
} block_change;

/* It must not move while it is open. */
typedef struct block_reader {
    enclosing_reader events;
    wispi_array heaps;   /* block_heap. This and the next grow ahead of the changes. */
    wispi_array origins; /* block_origin */

    block_table live;
    wispi_array freed_later; /* live_block */
    mapped_ranges mapped;
    wispi_array parts; /* The events that a change of mappings comes to, and the next of them. */
    size_t next_part;
    struct block_event *ring;
    struct block_track *tracks;
    size_t head, tail, next_left;
    uint64_t searches;
    bool is_drained;
    wispi_map heap_numbers, origin_numbers; /* Plus one. */
    wispi_map_entry *recent;                /* Origins, by context and the id of the stack. */
    wispi_strings contexts;
    block_change change;
} block_reader;

/* Every block is reported, whatever the filter. */
void open_blocks(block_reader *reader, const trace_filter *filter, const char *activity);
/* NULL at the end. The change lasts until the next call. */
const block_change *next_block_change(block_reader *reader);
void close_blocks(block_reader *reader);

static inline const block_origin *origin_at(const block_reader *reader, uint32_t number)
{
    return WISPI_AT(const block_origin, reader->origins, number);
}

static inline const block_heap *heap_at(const block_reader *reader, uint32_t number)
{
    return WISPI_AT(const block_heap, reader->heaps, number);
}

#endif
