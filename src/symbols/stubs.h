/* Names the stubs through which a module calls other modules' functions. They have no symbols. Only
 * a build with HAVE_LIBDW has this. */
#ifndef SYMBOLS_STUBS_H
#define SYMBOLS_STUBS_H

#include <gelf.h>
#include <stdbool.h>

typedef struct stub_target {
    const char
        *symbol; /* Or else NULL, for a function of the module's own that chooses a variant: */
    uint64_t chooser;
} stub_target;

/* Returns false unless the address is in a procedure linkage table. A target that is not known has
 * zeros. */
bool find_stub_target(Elf *elf, uint64_t address, stub_target *target);

#endif
