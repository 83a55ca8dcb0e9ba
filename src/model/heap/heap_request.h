/* What is asked of the heap. */
#ifndef HEAP_HEAP_REQUEST_H
#define HEAP_HEAP_REQUEST_H

#include "model/heap/block_sites.h"
#include "model/heap/suppressions.h"
#include "query/filter.h"

typedef enum {
    HEAP_BY_SITE,
    HEAP_BY_STACK,
    HEAP_BY_THREAD,
    HEAP_BY_SPAN,
    HEAP_BY_SIZE,
    HEAP_BY_POOL
} heap_grouping;

typedef enum {
    HEAP_SORT_LEAKED,
    HEAP_SORT_PEAK,
    HEAP_SORT_ALLOCATIONS,
    HEAP_SORT_BYTES,
    HEAP_SORT_SHORT,
    HEAP_SORT_LARGEST,
    HEAP_SORT_NAME,
    HEAP_SORT_GROWTH
} heap_order;

typedef struct heap_request {
    const trace_filter *filter;
    const char *pool; /* A pattern, or NULL for all but mmap. */
    heap_grouping by;
    heap_order order;
    size_t top;          /* Zero for every row. */
    int64_t short_ns;    /* A block that is freed sooner is short-lived. */
    int64_t live_at;     /* When blocks count as leaked. WISPI_END_OF_TIME for the end. */
    bool counts_runtime; /* The C library's own blocks may be leaks too. */
    bool is_gate; /* Then incomplete evidence is refused, as is a filter that names nothing. */
    bool looks_at_memory; /* For what is resident, and what is lost. */
    bool wants_only_lost, wants_growth;
    suppressions *accepted;
    wrapper_choice wrappers;
} heap_request;

#endif
