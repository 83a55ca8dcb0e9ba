/* The live bytes of each heap over time, thinned so that every peak and trough stays. */
#ifndef HEAP_HEAP_SIZES_H
#define HEAP_HEAP_SIZES_H

#include "query/filter.h"

/* A kind of event that no trace has. Its duration is the bytes, its stack is the string that names
 * the pool, and its track is any of its process that is shown. */
enum { HEAP_SIZE = 1 << 16 };

typedef struct heap_sizes {
    bool is_read;
    wispi_array points;
    size_t next;
} heap_sizes;

/* Changes before `since`, or before the filter's range, are taken as one. */
void read_heap_sizes(heap_sizes *sizes, const trace_filter *filter, int64_t since);
/* INT64_MAX at the end. */
int64_t next_heap_time(const heap_sizes *sizes);
wispi_event take_heap_size(heap_sizes *sizes);

/* The name of a counter or of a heap's size. It may point into `scratch`. */
wispi_string counter_name(const wispi_trace *trace, const wispi_event *event,
                          wispi_builder *scratch);
wispi_value counter_value(const wispi_event *event);

#endif
