/* A source file, read by a path that an untrusted trace gave. */
#ifndef ANALYSE_SOURCE_H
#define ANALYSE_SOURCE_H

#include "decode/containers.h"

typedef struct source_file {
    char *bytes;
    wispi_array lines; /* wispi_string, without their endings. */
    int64_t changed;   /* Seconds since 1970. */
} source_file;

/* Looks first in `folder`, unless that is NULL, for ever shorter tails of the path. Returns NULL,
 * or why the file was not read, and then it has no lines. */
const char *read_source(source_file *file, wispi_string path, const char *folder);
void free_source(source_file *file);

#endif
