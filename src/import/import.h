/* Turns other tools' traces and profiles into Wisp's. docs/analysis/import.md has the rules. */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include "base/status.h"
#include "import/scratch.h"

typedef enum {
    SKIPPED_UNTIMED,
    SKIPPED_NEGATIVE,
    SKIPPED_STRAY_ENDS,
    SKIPPED_STRAY_ASYNC,
    SKIPPED_WITHOUT_ID,
    SKIPPED_STRAY_FLOWS,
    SKIPPED_COUNTERS,
    SKIPPED_INSTANT_ARGS,
    SKIPPED_SURPLUS_ARGS,
    SKIPPED_METADATA,
    SKIPPED_SAMPLES,
    SKIPPED_OBJECTS,
    SKIPPED_MEMORY,
    SKIPPED_ASYNC_STEPS,
    SKIPPED_SYSTEM,
    SKIPPED_TOTALS,
    SKIPPED_UNKNOWN,
    SKIPPED_NO_EVENT,
    SKIPPED_EARLIER_BUILDS,
    SKIPPED_DEEP_FRAMES,
    SKIPPED_KINDS
} skipped_kind;

typedef struct import_request {
    const char *path; /* For messages. */
    int handle;
    /* It was found in a folder. All but Chrome JSON and Ninja's log is passed over without a word.
     */
    bool may_be_other;
    const char *event;    /* Which of a profile's events to read. NULL is its usual one. */
    uint64_t file_number; /* Among those that are opened together. */
    size_t run_records;   /* How many events are sorted in memory at once. Zero is the usual. */
    uint64_t *skipped;    /* By kind. It is added to. */
    work_status *status;
} import_request;

/* Appends the trace to `out`. Returns false if the format is not known, or after an error. */
bool import_trace(const import_request *request, scratch_file *out);

/* In the plural. */
const char *skipped_name(skipped_kind kind);

#endif
