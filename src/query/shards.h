/* Cuts threads into parts that can be read at once, and joins the spans that cross the cuts. */
#ifndef QUERY_SHARDS_H
#define QUERY_SHARDS_H

#include "query/scan.h"

/* As much of a span as one part saw. */
typedef struct span_fragment {
    wispi_span span;
    int64_t end;
    wispi_array details;
} span_fragment;

typedef struct trace_shard {
    uint32_t track;
    size_t first_chunk, stop_chunk;
    int64_t event_ns;
    wispi_array ended; /* span_fragment: those that began in an earlier part. */
    wispi_array left;  /* span_fragment: those still open, from the outside in. */
} trace_shard;

/* Returns an array of trace_shard, each thread's in order. */
wispi_array cut_shards(const scan_plan *plan, size_t workers);

bool can_begin_shard(const trace_filter *filter, wispi_chunk *chunk, wispi_array *buffer);

void keep_ended(trace_shard *part, const wispi_event *end);
void keep_left(trace_shard *part, const wispi_walk *walk);

/* Hands over the begin and the end of each span that crossed a cut, and frees the parts. An
 * outermost span's parent is NULL. */
void join_shards(wispi_array *parts, wispi_range range,
                 void (*begin)(void *context, const wispi_event *begin, const wispi_span *parent),
                 void (*finish)(void *context, const wispi_event *end), void *context);
/* Does the same for a thread's next part. `open` has the span_fragment that its earlier parts left,
 * and `begin` may be NULL. */
void join_shard(wispi_array *open, trace_shard *part, wispi_range range,
                void (*begin)(void *context, const wispi_event *begin, const wispi_span *parent),
                void (*finish)(void *context, const wispi_event *end), void *context);
wispi_array copy_pieces(const wispi_array *pieces);
void free_pieces(wispi_array *pieces);

#endif
