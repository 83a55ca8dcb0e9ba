/* Finds functions in DWARF. A unit is read only once an address falls in it. */
#ifndef SYMBOLS_DWARF_H
#define SYMBOLS_DWARF_H

#include "decode/containers.h"

#include <elfutils/libdw.h>

typedef struct debug_index {
    wispi_array units, ranges;
    wispi_array functions; /* Dwarf_Die */
    wispi_map by_start;    /* A function plus one. */
} debug_index;

void index_debug_info(debug_index *index, Dwarf *dwarf);
void free_debug_index(debug_index *index);

/* NULL if no function starts there. The result lasts until the next call. */
Dwarf_Die *function_starting_at(debug_index *index, uint64_t address);
uint32_t inlined_nesting_at(debug_index *index, uint64_t address);

/* The whole path, to be freed, or NULL. */
char *declaring_file(Dwarf_Die *function);

#endif
