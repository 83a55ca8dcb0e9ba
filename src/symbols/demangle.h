/* Turns a symbol into the name that a programmer knows. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

/* Returns the length without what compilers and linkers add, such as .isra.0 or @GLIBC_2.2.5. Other
 * dots belong to the name, as in Rust and Go. */
size_t size_without_suffixes(const char *symbol);

/* Returns the name of a C, C++ or Rust function, to be freed. Only a build with HAVE_LIBDW has
 * this.
 */
char *readable_name(const char *symbol);

#endif
