/* Ranges of addresses, which may lie inside one another. */
#ifndef SYMBOLS_RANGES_H
#define SYMBOLS_RANGES_H

#include "util/containers.h"

typedef struct address_range {
    uint64_t start, end;
    uint32_t item;  /* Of two equal ranges, the one with the higher item is the inner. */
    uint32_t outer; /* The range around this one, plus one. */
} address_range;

void add_range(wispi_array *ranges, uint64_t start, uint64_t end, size_t item);
/* Once all have been added. */
void sort_ranges(wispi_array *ranges);
/* The innermost that holds the address, or NULL. */
const address_range *range_at(const wispi_array *ranges, uint64_t address);

#endif
