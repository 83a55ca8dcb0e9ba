/* A packed chunk has its events' fields in columns, each compressed with zstd. */
#ifndef LOAD_COLUMNS_H
#define LOAD_COLUMNS_H

#include "reader/index/trace.h"

bool can_compress(void);

/* Adds the packed form of some events to an array of bytes. */
void pack_events(wispi_bytes events, wispi_array *packed);

/* A wispi_unpacker. It fails, and says so, in a build without zstd. */
bool unpack_events(wispi_bytes packed, unsigned char *events, size_t size);

#endif
