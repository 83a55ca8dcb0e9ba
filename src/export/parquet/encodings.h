/* The two encodings of Parquet that make numbers small. */
#ifndef PARQUET_ENCODINGS_H
#define PARQUET_ENCODINGS_H

#include "util/containers.h"

/* Both may overwrite the values, and this many more after them. */
enum { VALUES_SLACK = 128 };

/* DELTA_BINARY_PACKED. */
void encode_deltas(wispi_array *out, uint64_t *values, size_t count);
/* RLE, or bits packed at this width. */
void encode_hybrid(wispi_array *out, uint64_t *values, size_t count, unsigned width);

#endif
