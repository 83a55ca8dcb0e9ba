/* Trace files, opened as one recording. */
#ifndef LOAD_OPEN_H
#define LOAD_OPEN_H

#include "base/status.h"
#include "reader/index/trace.h"

typedef struct trace_file {
    const char *path;
    int handle;
    uint64_t size; /* When it was opened, or zero for JSON. */
    /* JSON is read from a converted copy, in a temporary file that all such copies share. */
    uint64_t json_size, copy_offset, copy_size;
    bool owns_handle;
} trace_file;

/* Opens paths that are each a Wisp trace, Chrome JSON, or a folder with some of those under it. If
 * a file cannot be read at all, it leaves the trace empty. `elf` is as for name_functions. */
bool open_trace(wispi_trace *trace, const char *const *paths, size_t count, const char *elf,
                work_status *status);
/* Opens one file, and names no functions. With a handle other than -1, the path is only for
 * messages. With `live`, it is read as a live file whether or not it is one. */
bool open_one_file(wispi_trace *trace, const char *path, int handle, const wispi_live *live,
                   work_status *status);
/* Does the same, or ends the command. */
void open_unnamed_trace(wispi_trace *trace, const char *path, int handle, const wispi_live *live);
void close_trace(wispi_trace *trace);

/* Ends the command if the file cannot be opened. */
wispi_file_header read_trace_header(const char *path);
bool is_being_recorded(const char *path);

static inline const trace_file *file_of(const wispi_source *source)
{
    return source->context;
}

static inline uint64_t size_on_disk(const wispi_source *source)
{
    return file_of(source)->json_size ? file_of(source)->json_size : source->size;
}

/* The bytes that reading the tracks that are not hidden will take. */
uint64_t visible_bytes(const wispi_trace *trace);

/* Once the events have been read: says on stderr what damage was found, and what else is missing.
 */
void warn_of_damage(const wispi_trace *trace);

#endif
