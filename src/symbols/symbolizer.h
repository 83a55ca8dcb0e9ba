/* Asks llvm-symbolizer about one file, in one process that lasts until it is stopped. */
#ifndef SYMBOLS_SYMBOLIZER_H
#define SYMBOLS_SYMBOLIZER_H

#include "base/programs.h"
#include "symbols/binary.h"

typedef enum { SYMBOLIZER_RUNS, SYMBOLIZER_MISSING, SYMBOLIZER_BROKEN } symbolizer_state;

/* `architecture` may be NULL. Stop it only if it runs. */
symbolizer_state start_symbolizer(coprocess *symbolizer, const char *path,
                                  const char *architecture);

bool ask_for_function(coprocess *symbolizer, uint64_t address, symbol *found);
uint32_t ask_for_nesting(coprocess *symbolizer, uint64_t address);
size_t ask_for_frames(coprocess *symbolizer, uint64_t address, symbol frames[WISPI_MAX_INLINED]);

#endif
