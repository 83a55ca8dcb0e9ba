/* Finds functions in DWARF. A unit is read only once an address falls in it. */
#ifndef SYMBOLS_DWARF_H
#define SYMBOLS_DWARF_H

#include "util/containers.h"

#include <elfutils/libdw.h>

typedef struct debug_index {
    wispi_array units, ranges;
    wispi_array scopes; /* debug_scope */
    bool lacks_split_units;
    wispi_map by_start; /* A function's scope plus one. */
} debug_index;

/* A function, or a call that was inlined. */
typedef struct debug_scope {
    Dwarf_Die entry;
    uint32_t outer; /* Plus one. Zero for a function. */
} debug_scope;

void index_debug_info(debug_index *index, Dwarf *dwarf);
void free_debug_index(debug_index *index);

/* These give NULL if there is none. A result lasts until the next address is asked about. */
Dwarf_Die *function_starting_at(debug_index *index, uint64_t address);
debug_scope *innermost_scope_at(debug_index *index, uint64_t address);
debug_scope *scope_around(const debug_index *index, const debug_scope *scope);

/* These give a whole path, to be freed, or NULL. */
char *declaring_file(Dwarf_Die *function);
char *source_of_address(debug_index *index, uint64_t address, uint32_t *line);
char *source_of_call(Dwarf_Die *inlined, uint32_t *line);

#endif
