/* Narrows a filter to the time and the process of one frame or span, or sets the error. */
#ifndef SPANS_FOCUS_H
#define SPANS_FOCUS_H

#include "base/status.h"
#include "query/filter.h"

/* `set` may be NULL. A NULL `index` means the slowest. */
void focus_on_frame(trace_filter *filter, const char *set, const uint64_t *index,
                    work_status *status);
/* Its slowest call. */
void focus_on_span(trace_filter *filter, const char *pattern, work_status *status);

#endif
