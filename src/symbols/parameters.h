/* Says where a function's arguments and result are, and what they are, by its debug information.
 * Only a build with HAVE_LIBDW has this. */
#ifndef SYMBOLS_PARAMETERS_H
#define SYMBOLS_PARAMETERS_H

#include "symbols/dwarf.h"

typedef struct function_facts {
    Dwarf_Die *entry;
    uint64_t start;
    bool is_arm64;
    bool is_clone; /* Its symbol has a suffix, such as .isra.0. */
    bool is_local;
} function_facts;

/* Adds a planned_argument for each number, pointer or text whose place is certain. */
void add_parameters(const function_facts *function, wispi_array *arguments);

#endif
