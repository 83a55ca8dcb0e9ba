/* Names a trace's functions and places from the programs and libraries that are on this machine. */
#ifndef LOAD_NAMING_H
#define LOAD_NAMING_H

#include "reader/index/trace.h"

/* Leaves alone those whose names are stored, and says on stderr why any stays unnamed.
 * Returns the sites that it named, as uint32_t, with those of a module together. The places that it
 * named say so themselves. `elf` is the program that a board ran, or NULL. */
wispi_array name_functions(wispi_trace *trace, const char *elf);

/* Remembers what it has read and said, for a trace that is opened again and again. Zero it. */
typedef struct function_namer {
    const char *elf;
    bool is_quiet;
    bool is_used_once; /* It need not keep the modules open. */
    wispi_strings module_keys;
    wispi_array modules;
    size_t hints;
} function_namer;

wispi_array name_functions_with(function_namer *namer, wispi_trace *trace);
void free_namer(function_namer *namer);

#endif
