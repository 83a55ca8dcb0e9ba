/* Follows a process's pointers from its roots, to tell which blocks are lost. */
#ifndef HEAP_REACHABILITY_H
#define HEAP_REACHABILITY_H

#include "model/heap/process_memory.h"

typedef enum { UNSEEN, REACHED, LOST, LOST_THROUGH_ANOTHER } block_reach;

/* A block that was live during the scan. */
typedef struct scanned_block {
    uint64_t address, size;
    uint32_t origin;
    uint32_t holder : 29; /* If it is lost through another: the block at the head of those. */
    uint32_t reach : 2;
    uint32_t is_librarys : 1; /* A pointer may then be anywhere, as in an ended thread's record. */
} scanned_block;

enum { MAX_SCANNED_BLOCKS = (1 << 29) - 1 };

/* Sorts the blocks, and settles their reach. Those that begin as REACHED are roots, and so are the
 * `mappings`, which are address_range. */
void find_lost_blocks(wispi_array *blocks, const process_memory *memory, wispi_array *mappings);

#endif
