/* The events that a filter accepts, in time order. Spans that cross an end of its range begin or
 * end there. */
#ifndef QUERY_CURSOR_H
#define QUERY_CURSOR_H

#include "query/filter.h"
#include "reader/events/merge.h"

/* Reads only the chunks that the range needs, and stops early if `visit` returns false. `activity`
 * names the work on a progress line, or is NULL for none. */
void visit_in_order(const trace_filter *filter, const char *activity,
                    bool (*visit)(void *context, const wispi_event *event), void *context);

/* The same, for a reader of names and times alone. A span's sums, such as its idle time, are of
 * what lies within the filter's range, and its end may lack arguments and work from outside that.
 */
void visit_for_times(const trace_filter *filter, const char *activity,
                     bool (*visit)(void *context, const wispi_event *event), void *context);

typedef struct filter_result {
    const wispi_event *shown; /* As visit_in_order gives it, or NULL if the filter rejects it. */
    uint32_t thread;          /* Its own track, or that of the thread that is running its fiber. */
} filter_result;

typedef bool filter_result_visitor(void *context, const wispi_event *event,
                                   const filter_result *seen);

/* Every event, of hidden tracks too: what a filter hides still decides which write a read gets. */
void visit_everything(const trace_filter *filter, const char *activity,
                      filter_result_visitor *visit, void *context);

typedef struct span_set {
    wispi_map page_numbers;
    wispi_array pages;
} span_set;

/* The same events, one at a time. It must not move while it is open. */
typedef struct event_cursor {
    const trace_filter *filter;
    trace_filter read;   /* Has only a trace, in which the tracks to read are not hidden. */
    unsigned char *uses; /* By chunk. */
    bool is_filtering, has_progress;
    span_set late;
    wispi_merge merge;
    uint64_t place;
    wispi_event clipped;
} event_cursor;

/* It reads every chunk, since its caller also gets the events that the filter rejects. A span's
 * sums are of what lies within the filter's range. */
void open_cursor(event_cursor *cursor, const trace_filter *filter, const char *activity,
                 bool sees_hidden);
/* NULL at the end. */
const wispi_event *next_event(event_cursor *cursor, filter_result *seen);
void close_cursor(event_cursor *cursor);

#endif
