/* Which blocks does the C or C++ library keep for itself? */
#ifndef ANALYSE_HEAP_RUNTIME_H
#define ANALYSE_HEAP_RUNTIME_H

#include "decode/trace.h"

/* Takes the stack that called malloc. True if the program has no way to free the block. */
bool is_runtime_block(const wispi_trace *trace, uint32_t stack);

#endif
