/* Reads the events that carry stacks, and tells which span each one happened in. For these, a
 * filter's names and categories are about frames, and its `within` and tests about that span. */
#ifndef QUERY_ENCLOSING_H
#define QUERY_ENCLOSING_H

#include "query/cursor.h"

typedef struct enclosing_span {
    uint32_t track; /* The event's own, or that of the fiber that its thread was running. */
    uint32_t span;  /* The innermost that passes: one of the reader's names plus one, or zero. */
    bool is_chosen; /* By thread, time and span. Its frames are the caller's to judge. */
} enclosing_span;

/* It must not move while it is open. */
typedef struct enclosing_reader {
    const trace_filter *filter;
    trace_filter spans;
    event_cursor cursor;
    struct track_context *tracks;
    const wispi_event *ahead; /* find_enclosing has read it, and not yet come to it. */
    filter_result ahead_seen;
    bool is_at_end;
    wispi_strings names;    /* As `wisp report` groups spans. */
    wispi_array site_names; /* For number_span_name. */
} enclosing_reader;

void open_enclosing(enclosing_reader *reader, const trace_filter *filter, const char *activity);
/* Gives every event but begins and ends, of hidden tracks too, in time order. NULL at the end. */
const wispi_event *next_with_enclosing(enclosing_reader *reader, enclosing_span *around);
/* In place of that: tells where a thread was at a time. Times must not run back. */
void find_enclosing(enclosing_reader *reader, uint32_t thread, int64_t time,
                    enclosing_span *around);
void close_enclosing(enclosing_reader *reader);

#endif
