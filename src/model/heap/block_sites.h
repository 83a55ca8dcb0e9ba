/* Which frame of an allocation's stack is the one that wanted the block? */
#ifndef HEAP_BLOCK_SITES_H
#define HEAP_BLOCK_SITES_H

#include "reader/index/trace.h"

#define ALLOCATOR_MODULES "libjemalloc*,libtcmalloc*,libmimalloc*,libtbbmalloc*"

typedef struct wrapper_choice {
    wispi_array patterns; /* const char *: the user's own. */
    bool has_none;        /* Not even the usual ones. */
} wrapper_choice;

/* The innermost frame that is no wrapper's and no library's, or else as own_frame. With no choice,
 * the usual wrappers count. */
uint32_t allocating_frame(const wispi_trace *trace, uint32_t stack, const wrapper_choice *wrappers);

/* Was it mapped for an allocator's blocks, or for a thread's stack? */
bool is_allocators_mapping(const wispi_trace *trace, uint32_t stack);

#endif
