/* Trace files, opened as one recording. */
#ifndef LOAD_OPEN_H
#define LOAD_OPEN_H

#include "base/status.h"
#include "reader/index/trace.h"

typedef struct trace_file {
    const char *path;
    int handle;
    uint64_t size; /* When it was opened, or zero if it is imported. */
    /* Another tool's file is read from a converted copy, in a temporary file that all such copies
     * share. */
    uint64_t imported_size, copy_offset, copy_size;
    bool owns_handle;
} trace_file;

/* Any of these may be NULL. */
typedef struct open_options {
    const char *elf;   /* As for name_functions. */
    const char *event; /* Which of an imported profile's events to read. */
} open_options;

/* Opens paths that are each a Wisp trace, another tool's file, or a folder with traces under it. If
 * a file cannot be read at all, it leaves the trace empty. */
bool open_trace(wispi_trace *trace, const char *const *paths, size_t count, open_options options,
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
/* Has it Ninja's log, or files of Clang's -ftime-trace? */
bool is_build_folder(const char *folder);

static inline const trace_file *file_of(const wispi_source *source)
{
    return source->context;
}

static inline uint64_t size_on_disk(const wispi_source *source)
{
    return file_of(source)->imported_size ? file_of(source)->imported_size : source->size;
}

/* The bytes that reading the tracks that are not hidden will take. */
uint64_t visible_bytes(const wispi_trace *trace);

/* Once the events have been read: says on stderr what damage was found, and what else is missing.
 */
void warn_of_damage(const wispi_trace *trace);

#endif
