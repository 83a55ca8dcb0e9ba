/* Writers for other tools' formats. Each streams, and leaves write errors on the file.
 * os/authorship.c knows their files by how they begin. */
#ifndef EXPORT_EXPORT_H
#define EXPORT_EXPORT_H

#include "load/open.h"
#include "report/profile.h"

#include <stdio.h>

typedef struct export_request {
    const trace_filter *filter;
    FILE *file;       /* NULL for a format that fills a folder. */
    const char *path; /* That folder. */
    bool is_gzipped;
    uint64_t max_events; /* Zero for all. */
    profile_kind profile;
    open_options opening;
} export_request;

void export_perfetto(const export_request *request);
void export_chrome(const export_request *request);
void export_tracecompass(const export_request *request);
void export_ctf(const export_request *request);
void export_callgrind(const export_request *request);
void export_pprof(const export_request *request);
void export_folded(const export_request *request);
void export_parquet(const export_request *request);
void export_svg(const export_request *request);

#endif
