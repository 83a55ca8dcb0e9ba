/* A source file, read by a path that an untrusted trace gave. */
#ifndef REPORT_SOURCE_H
#define REPORT_SOURCE_H

#include "reader/index/trace.h"

typedef struct source_file {
    char *bytes;
    size_t size;
    wispi_array lines; /* wispi_string, without their endings. */
    int64_t changed;   /* Seconds since 1970. */
} source_file;

/* These return NULL, or why the file was not read, and then it has no lines. A path is one of the
 * trace's strings. This one looks in `folder`, unless that is NULL, for ever shorter tails of the
 * path, then in the trace, and then at the path itself. */
const char *read_source(source_file *file, const wispi_trace *trace, uint32_t path,
                        const char *folder);
/* For text that may leave this machine: only what the trace holds, or what lies under one of the
 * folders, an array of `const char *`. With none, under the current one. */
const char *read_allowed_source(source_file *file, const wispi_trace *trace, uint32_t path,
                                const wispi_array *folders);
bool is_newer_than_trace(const source_file *source, const wispi_trace *trace);
void free_source(source_file *file);

#endif
