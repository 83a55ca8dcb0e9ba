/* Where in the source did the time go? */
#ifndef REPORT_ANNOTATE_H
#define REPORT_ANNOTATE_H

#include "model/profile/stack_tally.h"
#include "table/table.h"

typedef struct annotate_request {
    const trace_filter *filter;
    size_t workers;
    uint32_t context;       /* Lines on each side of an annotated one. */
    const char *pattern;    /* Of the files' paths or names. May be NULL. */
    const char *source_dir; /* May be NULL. */
    bool reads_sources;
    const stack_tally *samples; /* To show in place of spans. May be NULL. */
} annotate_request;

void annotate_sources(output *out, const annotate_request *request);

#endif
