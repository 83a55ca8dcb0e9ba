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
    uint32_t id,
        holder; /* The second is that of the row whose blocks hold its lost ones, plus one. */
    uint32_t holder_site;
    uint64_t family_bytes; /* What is lost in it and in the rows under it, or under its holder. */
    heap_trend trend;
    uint64_t rate; /* Bytes a second. */
} heap_row;

/* An array of heap_row, with none for a group that allocated nothing. */
wispi_array gather_heap_rows(const heap_tallies *found, heap_grouping by);

/* It is shown under its holder. */
static inline bool is_held(const heap_row *row)
{
    return row->holder && row->sums.indirect_bytes == row->sums.lost.bytes;
}

void sort_heap_rows(wispi_array *rows, heap_order order);

#endif
