/* Tells other tools' files apart by how they begin. */
#ifndef IMPORT_FORMATS_H
#define IMPORT_FORMATS_H

#include "import/import.h"

typedef enum {
    UNKNOWN_FORMAT,
    CHROME_JSON,
    NINJA_LOG,
    PERFETTO,
    PERF_DATA,
    PERF_SCRIPT,
    PPROF,
    GPERFTOOLS_CPU,
    GPERFTOOLS_HEAP,
    FOLDED,
    CPUPROFILE,
    CALLGRIND,
    FORMAT_COUNT
} file_format;

/* For a format that is known but not read, it sets an error that says what to do. */
file_format find_format(const import_request *request);

#endif
