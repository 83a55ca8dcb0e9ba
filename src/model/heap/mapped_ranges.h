/* The ranges that are mapped. Unlike a block, a part of one can be given back. */
#ifndef HEAP_MAPPED_RANGES_H
#define HEAP_MAPPED_RANGES_H

#include "query/enclosing.h"

typedef struct mapped_range {
    uint64_t start, end;
    uint32_t stack_id;
    enclosing_span around;
} mapped_range;

/* All zeros is an empty one. Each heap keeps the root of a tree of its own, which begins as zero.
 */
typedef struct mapped_ranges {
    wispi_array nodes;
    uint32_t spare;
} mapped_ranges;

/* It must overlap no other. */
void add_mapped_range(mapped_ranges *self, uint32_t *root, mapped_range range);
/* Removes one that overlaps these addresses. Returns false if there is none. */
bool take_mapped_range(mapped_ranges *self, uint32_t *root, uint64_t start, uint64_t end,
                       mapped_range *taken);

#endif
