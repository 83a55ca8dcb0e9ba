/* Programs and libraries on disk, and what their symbols and debug information say. */
#ifndef SYMBOLS_BINARY_H
#define SYMBOLS_BINARY_H

#include "decode/containers.h"

typedef struct binary binary;

typedef struct symbol {
    char *name;
    char *file; /* NULL without debug information. */
    uint32_t line;
} symbol;

/* Opens the file only if it has this build id, in hexadecimal. If other builds may have that id
 * too, it must not have been written or moved after `recorded`, in nanoseconds since 1970. A NULL
 * id takes any program. Otherwise gives NULL and says why, in words that follow the file's name. */
binary *open_binary(const char *path, const char *build_id, uint64_t recorded, const char **why);
void close_binary(binary *file);

/* The function that starts at an address of the file. Free the result if there is one. */
bool find_function(binary *file, uint64_t address, symbol *found);
void free_symbol(symbol *found);

/* How many functions are open at an address: 1, and one more for each that was inlined there.
 * Zero if it is not known. */
uint32_t nesting_at(binary *file, uint64_t address);

#endif
