/* Chooses the chunks that a time range needs, so that the others are never read.
 *
 * A span that reaches into the range comes out exactly as from a whole read. Spans that lie wholly
 * outside it may be missing, or look as if their begin or end was lost: the filter rejects those.
 */
#ifndef QUERY_SEEK_H
#define QUERY_SEEK_H

#include "query/filter.h"

/* What a reader can do without. To find a long span's arguments or work, every chunk has to be
 * searched that it is open in and that may have any. */
enum { IGNORES_ARGS = 1, IGNORES_WORK = 2 };

/* Returns what a walk is to do with each of the trace's chunks, or NULL to read all. Free it. */
unsigned char *choose_chunks(const trace_filter *filter, unsigned ignores);

/* The bytes that reading those chunks will take, on the tracks that are not hidden. */
uint64_t chosen_bytes(const wispi_trace *trace, const unsigned char *uses);

static inline bool is_read(const unsigned char *uses, size_t chunk)
{
    return !uses || uses[chunk] == WISPI_READ_CHUNK;
}

#endif
