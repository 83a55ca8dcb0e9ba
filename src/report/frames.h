/* The answers of `wisp frames`. */
#ifndef REPORT_FRAMES_H
#define REPORT_FRAMES_H

#include "base/status.h"
#include "query/filter.h"
#include "report/cutoffs.h"

typedef struct frames_request {
    const trace_filter *filter;
    const char *set; /* May be NULL. */

    /* For the whole set. */
    bool by_cost, explains_slowest;
    size_t top; /* Zero for every frame. */

    /* For one frame. */
    bool wants_slowest;
    uint64_t index;
    cutoffs limits;
} frames_request;

/* Percentiles, a histogram and the frames. */
void show_frames(output *out, const frames_request *request, work_status *status);

/* Why it was slow, and its calls. */
void show_one_frame(output *out, const frames_request *request, work_status *status);

#endif
