/* Writers for other tools' formats. Each streams, and leaves write errors on the file. */
#ifndef EXPORT_EXPORT_H
#define EXPORT_EXPORT_H

#include "trace/filter.h"

#include <stdio.h>

/* What a profile adds up. */
typedef enum {
    PROFILE_USUAL, /* Spans, or else samples, or else the heap. */
    PROFILE_TIME,
    PROFILE_SAMPLES,
    PROFILE_HEAP, /* Every allocation. */
    PROFILE_LEAKS,
    PROFILE_PEAK
} profile_kind;

typedef struct export_request {
    const trace_filter *filter;
    FILE *file;       /* NULL for a format that fills a folder. */
    const char *path; /* That folder. */
    bool is_gzipped;
    uint64_t max_events; /* Zero for all. */
    profile_kind profile;
} export_request;

void export_perfetto(const export_request *request);
void export_chrome(const export_request *request);
void export_tracecompass(const export_request *request);

#endif
