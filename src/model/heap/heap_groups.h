/* A heap's tallies, added up into the rows of one grouping. */
#ifndef HEAP_HEAP_GROUPS_H
#define HEAP_HEAP_GROUPS_H

#include "model/heap/heap_tallies.h"

typedef struct heap_row {
    heap_sums sums;
    uint64_t rank;
    wispi_string name;
    uint32_t site;   /* Its frame, or its pool's site. */
    uint32_t number; /* Its stack, track, span, size class or heap. */
} heap_row;

/* An array of heap_row, with none for a group that allocated nothing. */
wispi_array gather_heap_rows(const heap_tallies *found, heap_grouping by);
void sort_heap_rows(wispi_array *rows, heap_order order);

#endif
