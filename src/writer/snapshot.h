/* Copies a trace, which may still be recording, to a file that stands alone. */
#ifndef WRITER_SNAPSHOT_H
#define WRITER_SNAPSHOT_H

#include "reader/events/walk.h"

typedef struct source_text {
    uint32_t path; /* One of the trace's strings. */
    wispi_string bytes;
} source_text;

typedef struct snapshot_request {
    const wispi_trace *trace; /* Of one file. */
    const wispi_array *named; /* The functions whose names to store, as name_functions gave them. */
    wispi_range range;
    bool cuts_chunks; /* Otherwise only whole ones are left out. */
    bool compresses;
    wispi_array sources; /* source_text */
} snapshot_request;

/* Returns its size. What had the path is kept as .old. */
uint64_t write_snapshot(const snapshot_request *request, const char *path);
/* For a command that must go on: it returns an error number, leaves signals alone, and keeps no
 * .old. */
int try_snapshot(const snapshot_request *request, const char *path);

#endif
