/* One pass over the blocks, which sums them by origin. */
#ifndef HEAP_HEAP_TALLIES_H
#define HEAP_HEAP_TALLIES_H

#include "model/heap/blocks.h"
#include "model/heap/growth.h"
#include "model/heap/heap_request.h"
#include "model/heap/process_memory.h"

typedef struct heap_sums {
    block_amount allocated;
    block_amount leaked, runtime, suppressed; /* A block that stays live is in one of these. */
    block_amount lost, unscanned;             /* These are parts of the leaked. */
    uint64_t indirect_bytes;                  /* Of the lost: those that a lost block points to. */
    uint64_t at_peak, short_lived, largest;
} heap_sums;

/* If only some were scanned, it is at least what is known. */
static inline bool knows_what_is_lost(const heap_sums *sums)
{
    return !sums->unscanned.blocks || sums->lost.blocks;
}

/* The blocks of one origin, and when grouping by size of one class. */
typedef struct heap_tally {
    uint64_t live, epoch;
    uint32_t origin, size_class; /* Class n ends at 2^n bytes. */
    uint32_t holder;             /* The origin that holds most of its indirect bytes, plus one. */
    heap_sums sums;
} heap_tally;

/* One process's blocks at the times when its memory was looked at. */
typedef struct process_blocks {
    wispi_array scanned, mappings;                         /* scanned_block and address_range */
    uint64_t in_blocks[PAGE_USES], in_mappings[PAGE_USES]; /* Resident bytes. */
} process_blocks;

typedef struct heap_state {
    uint64_t live, peak;
    uint64_t epoch; /* Counts its peaks. A tally that is behind has not changed since the last. */
    int64_t peak_time;
    uint64_t unknown_frees, missing_frees;
    uint64_t repeated_frees; /* Unknown ones at an address that has had one before. */
    heap_sums sums;
    bool is_wanted;
    bool has_unseen_allocator; /* It gave out blocks in a way that the probes did not see. */
    bool leads_pool;           /* Of the processes that have its pool, it has the highest peak. */
} heap_state;

typedef struct heap_tallies {
    const heap_request *request;
    block_reader blocks;
    wispi_array heaps;   /* heap_state, numbered as the reader's. */
    wispi_array tallies; /* heap_tally. Only heaps that lead their pools give them an `at_peak`. */
    wispi_array choices; /* uint32_t, by origin: its tally plus one, or zero if it is not wanted. */
    wispi_map by_size;   /* By origin and class: a tally plus one. */
    wispi_array verdicts; /* Bytes, by origin. */
    block_amount mapped;  /* What the program itself has left mapped, wanted or not. */

    trace_memory memory;
    wispi_array processes; /* process_blocks */
    wispi_array growth;    /* growth_steps, by tally, if it is wanted. */
    int64_t growth_start, growth_duration;
    int64_t time_up;                  /* When --for ended the recording. Only frees follow. */
    uint64_t unknown_addresses[1024]; /* Some that were freed with no allocation, by a hash. */
} heap_tallies;

/* It must not move afterwards. */
void tally_heap(heap_tallies *found, const heap_request *request);
void free_heap_tallies(heap_tallies *found);
void add_heap_sums(heap_sums *into, const heap_sums *more);

static inline process_blocks *blocks_of(const heap_tallies *found, uint32_t process)
{
    return WISPI_AT(process_blocks, found->processes, process);
}

/* By the filter's names and categories. */
bool has_wanted_frame(const trace_filter *filter, const block_origin *origin);

#endif
