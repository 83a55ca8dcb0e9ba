/* Gives each event of a trace once, while it is being recorded, by polling its file.
 *
 * A poll copies the threads one after the other, so it may show a fiber on its new thread and not
 * yet its last events on the old one. Events in chunks with fibers or async spans therefore wait
 * for the next poll, which is sure to have all that led to them. */
#ifndef QUERY_TAIL_H
#define QUERY_TAIL_H

#include "base/status.h"
#include "load/naming.h"
#include "reader/events/explicit_times.h"

/* Set the first fields, and zero the rest. It must not move once it has been polled. */
typedef struct trace_tail {
    const char *path;
    int handle; /* As for open_unnamed_trace. */
    function_namer namer;
    work_status *status;

    /* From the latest poll. */
    wispi_trace trace;  /* With its functions named. It keeps its numbers, as grow_trace says. */
    wispi_array named;  /* As name_functions gives them. */
    int64_t time;       /* What happened before this is in it. */
    int64_t time_given; /* What happened before this has been given. */
    bool is_last;
    double turned;    /* The part of a ring that was written since the poll before. */
    uint64_t missed;  /* Events that were gone before any poll saw them. Exact at the last. */
    uint64_t cost_ns; /* Processor time that was spent whether or not there was anything new. */

    wispi_array threads;      /* live_thread */
    wispi_map thread_numbers; /* By the file's process and stream, plus one. */
    wispi_array processes;    /* live_process */
    wispi_demux demux;
} trace_tail;

typedef bool tail_visitor(void *context, const wispi_event *event);

/* Takes a new look, or returns false. Only the last one ends the spans that are still open. */
bool poll_tail(trace_tail *tail, bool is_last);
/* Once after each poll, visits the new events, in time order but for spans with their own times,
 * which come first. Hidden tracks give theirs too. A span keeps its marks and tag. If `visit`
 * returns false, so does this, and the tail ends. */
bool read_tail(trace_tail *tail, tail_visitor *visit, void *context);
/* During a visit, returns the track of the thread that recorded the event. It is WISPI_NONE for a
 * span with its own times, and for the end of a fiber's or async span that came with its process's.
 */
uint32_t recording_thread(const trace_tail *tail, const wispi_event *event);
/* How long to wait before the next poll. */
int tail_rest_ms(const trace_tail *tail);
void close_tail(trace_tail *tail);

bool is_tail_recorded(const trace_tail *tail);

#endif
