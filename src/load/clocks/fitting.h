/* Moves the clocks of several files, so that no message between them arrives before it was sent. */
#ifndef CLOCKS_FITTING_H
#define CLOCKS_FITTING_H

#include "reader/index/trace.h"

/* What was done to a source's times, after they had been lined up by the time of day. */
typedef struct clock_fit {
    double offset; /* Nanoseconds that were added at its start. */
    double drift;  /* And for each one after it. */
    double error;  /* The most that the messages let it be off by, or INFINITY. */
    double early;  /* The most that a message to it still comes before its send. */
    uint64_t messages;
} clock_fit;

/* Fills the trace's `clock_fits` with one for each source, unless no message ties any two. */
void fit_clocks(wispi_trace *trace);

#endif
