/* What is kept while a file's chunks are being found. */
#ifndef WISPI_INDEX_H
#define WISPI_INDEX_H

#include "reader/index/trace.h"

typedef struct wispi_indexer {
    wispi_trace *trace;
    wispi_source *source;
    const wispi_live *live;
    wispi_array found; /* wispi_chunk, with the file's own process numbers */
    wispi_array slots; /* wispi_seen_slot, if the file is live */
    wispi_array window, buffer;
    uint64_t window_offset;
} wispi_indexer;

typedef struct wispi_seen_slot {
    uint64_t offset;
    uint32_t size;
} wispi_seen_slot;

/* ---- index.c ---- */

WISPI_INTERNAL bool wispi_is_sound(const wispi_chunk_header *header, uint32_t room);
/* NULL if it is of no use. `slot` is the head of its slot, if it is in one. */
WISPI_INTERNAL wispi_chunk *wispi_note_chunk(wispi_indexer *indexer,
                                             const wispi_chunk_header *header, uint64_t offset,
                                             const unsigned char *slot);
/* Goes on to the source's size, and returns where it stopped. */
WISPI_INTERNAL uint64_t wispi_find_chunks(wispi_indexer *indexer, uint64_t offset);

/* ---- live.c ---- */

enum { WISPI_LIVE_TRIES = 8 };

WISPI_INTERNAL void wispi_find_live_chunks(wispi_indexer *indexer);
/* Once they are trimmed: did a ring overwrite all of some thread's events as we read? */
WISPI_INTERNAL bool wispi_was_overtaken(const wispi_indexer *indexer, size_t first);
WISPI_INTERNAL void wispi_note_live_slot(wispi_indexer *indexer, uint64_t offset, uint32_t size);
/* Was it begun after the reading was? */
WISPI_INTERNAL bool wispi_is_too_new(const wispi_source *source, const wispi_chunk_header *header);
/* Once they are in order: leaves each thread an unbroken stretch of the chunks from `first` on. */
WISPI_INTERNAL void wispi_trim_chunks(wispi_trace *trace, size_t first, bool is_live, bool is_ring);

#endif
