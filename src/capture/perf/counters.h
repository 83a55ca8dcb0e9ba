/* The perf events that `--event` can sample by, under perf's own names. */
#ifndef PERF_COUNTERS_H
#define PERF_COUNTERS_H

#include "base/status.h"

typedef struct perf_counter {
    const char *name;
    uint32_t type;
    uint64_t config;
} perf_counter;

/* Returns NULL, and sets an error that lists the names, if there is none. */
const perf_counter *find_counter(const char *name, work_status *status);

#endif
