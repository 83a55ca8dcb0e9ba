/* Compression for exports. */
#ifndef EXPORT_GZIP_H
#define EXPORT_GZIP_H

#include "util/containers.h"

#include <stdio.h>

/* Was this wisp built with zlib? */
bool can_gzip(void);

typedef struct gzip_writer gzip_writer;

/* Fails without zlib, and says so. */
gzip_writer *gzip_open(FILE *file);
/* False once a write has failed. The error stays on the file. */
bool gzip_write(gzip_writer *writer, const void *bytes, size_t size);
/* Leaves the file open. */
void gzip_close(gzip_writer *writer);

/* Replaces the contents of `out` with one whole zlib stream. False without zlib. */
bool deflate_block(const wispi_array *bytes, wispi_array *out);

#endif
