/* Merges sorted runs of keys and data. All but the last run wait in a temporary file. */
#ifndef SQL_RUNS_H
#define SQL_RUNS_H

#include "base/status.h"
#include "format/codec.h"
#include "util/containers.h"

typedef struct run_entry {
    wispi_bytes key, data;
} run_entry;

/* A stretch of the file that is in memory. */
typedef struct file_window {
    wispi_array bytes;
    uint64_t offset;
} file_window;

/* Set the first two fields, and zero the rest. */
typedef struct sorted_runs {
    int (*compare)(wispi_bytes a, wispi_bytes b);
    work_status *status;

    wispi_array runs;
    wispi_array queue; /* Pointers to the runs that have an entry, the least last. */
    file_window large; /* For data that does not fit in its run's window. */
    bool is_merging, has_file;
    int handle;
} sorted_runs;

/* Copies entries that are in order. Returns false on an error. */
bool add_sorted_run(sorted_runs *all, const run_entry *entries, size_t count);
/* Gives the least entry, which lasts until the next call. Of equal keys, the earlier run's comes
 * first. Returns false at the end, or on an error. */
bool next_merged_entry(sorted_runs *all, run_entry *entry);
void free_sorted_runs(sorted_runs *all);

#endif
