/* Which blocks does the C or C++ library keep for itself? */
#ifndef HEAP_HEAP_RUNTIME_H
#define HEAP_HEAP_RUNTIME_H

#include "reader/index/trace.h"

/* What has been worked out so far. It begins as zeros. */
typedef struct runtime_judge {
    wispi_map verdicts; /* By stack and whether the block is large: one plus a block_owner. */
    uint32_t setenv;    /* Its name, a string, in a library with no symbol for it. */
} runtime_judge;

typedef enum {
    OF_PROGRAM,
    OF_LIBRARY,       /* Unless it is lost, for then the library did hand it out. */
    OF_LIBRARY_ALWAYS /* The loader keeps pointers where no scan finds them. */
} block_owner;

/* Takes the stack that called malloc. The program has no way to free a library's block. */
block_owner owner_of_block(runtime_judge *judge, const wispi_trace *trace, uint32_t stack,
                           uint64_t size);
void free_runtime_judge(runtime_judge *judge);

#endif
