/* A span's times within a query's range, given its end. The sums in the span must be of that range
 * too, as those of a scan are. */
#ifndef QUERY_SPAN_TIMES_H
#define QUERY_SPAN_TIMES_H

#include "query/filter.h"

static inline int64_t duration_in(wispi_range range, const wispi_event *end)
{
    return wispi_within(range, end->span->start, end->time);
}

/* What is left of a duration once the time of the spans inside is taken out. A report takes out
 * `span->children`. A tree takes out only the spans that it shows, and so keeps a hidden one's. */
static inline int64_t self_time(int64_t duration, int64_t inside)
{
    return WISPI_MAX(duration - inside, 0);
}

/* The duration that a tree divides into self times. Hidden waits and lost stretches take their time
 * with them, or it would look like the span's own work. The spans inside a hidden wait stay. */
static inline int64_t time_in_tree(const trace_filter *filter, const wispi_event *end)
{
    return self_time(duration_in(filter->range, end),
                     end->span->unseen + (filter->hides_waits ? end->span->idle : 0));
}

#endif
