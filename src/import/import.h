/* Turns Chrome JSON, plain or gzipped, into a Wisp trace. docs/analysis/import.md has the rules. */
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
    SKIPPED_FOREIGN_FLOWS,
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
    SKIPPED_KINDS
} skipped_kind;

typedef struct import_request {
    const char *path; /* For messages. */
    int handle;
    bool may_be_other;  /* A file that is no trace is passed over without a word. */
    size_t run_records; /* How many events are sorted in memory at once. Zero is the usual. */
    uint64_t *skipped;  /* By kind. It is added to. */
    work_status *status;
} import_request;

/* Appends the trace to `out`. Returns false if the file is not JSON, or after an error. */
bool import_trace(const import_request *request, scratch_file *out);

/* In the plural. */
const char *skipped_name(skipped_kind kind);

#endif
