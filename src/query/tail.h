/* Gives each event of a trace once, while it is being recorded, by opening it again and again. */
#ifndef QUERY_TAIL_H
#define QUERY_TAIL_H

#include "load/naming.h"
#include "reader/events/walk.h"

/* Set the first fields, and zero the rest. */
typedef struct trace_tail {
    const char *path;
    int handle; /* As for open_unnamed_trace. */
    function_namer namer;

    /* From the latest poll. */
    wispi_trace trace; /* With its functions named. Its numbers last until the next poll. */
    wispi_array named; /* As name_functions gives them. */
    int64_t time;      /* What happened before this is in it. */
    bool is_last;
    bool has_fibers;  /* Some poll met fibers or async spans, whose events are not given. */
    double turned;    /* The part of a ring that was written since the poll before. */
    uint64_t missed;  /* Events that were gone before any poll saw them. Exact at the last. */
    uint64_t cost_ns; /* Processor time that was spent whether or not there was anything new. */

    wispi_array readers;      /* resumable_walk */
    wispi_map reader_numbers; /* By the file's process and stream, plus one. */
} trace_tail;

typedef bool tail_visitor(void *context, const wispi_event *event);

/* Takes a new look. Only the last one ends the spans that are still open. */
void poll_tail(trace_tail *tail, bool is_last);
/* Once after each poll: the new events, in time order but for spans with their own times, which
 * come first. A span keeps its marks. If `visit` returns false, so does this, and the tail ends. */
bool read_tail(trace_tail *tail, tail_visitor *visit, void *context);
/* How long to wait before the next poll. */
int tail_rest_ms(const trace_tail *tail);
void close_tail(trace_tail *tail);

bool is_tail_recorded(const trace_tail *tail);

#endif
