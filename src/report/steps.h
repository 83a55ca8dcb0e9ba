/* The tables "steps" and "names" of a critical path. */
#ifndef REPORT_STEPS_H
#define REPORT_STEPS_H

#include "model/sched/longest_chain.h"
#include "query/filter.h"
#include "table/table.h"

typedef struct steps_request {
    work_clocks *clocks;
    chain *path;
    bool is_named; /* If not, the trace is read again, to cut the stretches into their spans. */
    size_t top;    /* Zero for every step. */
} steps_request;

void put_steps(output *out, const steps_request *request);

#endif
