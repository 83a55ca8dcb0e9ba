/* A profile with only pairs of caller and callee may have cycles, which no stacks can hold. These
 * are the costs that its samples leave out of such calls, and so out of their callers' totals. */
#ifndef PROFILE_CYCLIC_CALLS_H
#define PROFILE_CYCLIC_CALLS_H

#include "query/filter.h"

typedef struct cyclic_call {
    uint32_t caller, callee; /* Frames. */
    uint32_t track;
    uint64_t amount;
} cyclic_call;

/* Returns an array of those whose thread and caller the filter accepts. */
wispi_array list_cyclic_calls(const trace_filter *filter);

#endif
