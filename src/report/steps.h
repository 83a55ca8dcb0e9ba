/* The tables "steps" and "names" of a critical path. */
#ifndef REPORT_STEPS_H
#define REPORT_STEPS_H

#include "model/sched/longest_chain.h"
#include "query/filter.h"
#include "table/table.h"

typedef struct steps_request {
    const trace_filter *filter;
    chain *path;
    /* Those of the stretches. If NULL, the trace is read again, to cut them into their spans. */
    const wispi_strings *names;
    size_t top; /* Zero for every step. */
} steps_request;

void put_steps(output *out, const steps_request *request);

#endif
