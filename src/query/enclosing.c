#include "query/enclosing.h"

#include "base/memory.h"
#include "query/span_names.h"

#include <stdlib.h>

/* The kernel's events come without their span. */
typedef struct track_context {
    uint32_t span;
    uint32_t fiber; /* The track of the last that this thread ran. */
    bool runs_fiber;
} track_context;

void open_enclosing(enclosing_reader *reader, const trace_filter *filter, const char *activity)
{
    *reader =
        (enclosing_reader){.filter = filter,
                           .spans = filter_of_enclosing(filter),
                           .tracks = allocate(filter->trace->tracks.count, sizeof(track_context))};
    open_cursor(&reader->cursor, &reader->spans, activity, true);
}

static void follow_span(enclosing_reader *reader, const wispi_event *event,
                        const filter_result *seen)
{
    track_context *context = reader->tracks + event->track;
    const wispi_span *parent = wispi_parent_of(event->span);
    bool begins = event->kind == WISPI_BEGIN;
    context->span = parent ? (uint32_t)parent->tag : 0;
    /* A hidden thread may run a fiber that is not. */
    if (begins && !(event->span->flags & WISPI_SPAN_MADE_UP) &&
        (!reader->cursor.is_filtering || event->span->marks))
        context->span =
            number_span_name(reader->filter->trace, event, &reader->names, &reader->site_names) + 1;
    if (begins)
        event->span->tag = context->span;
    if (event->span->flags & WISPI_SPAN_RUN)
        context->runs_fiber = begins;
    if (seen->thread != event->track && !(begins && event->span->flags & WISPI_SPAN_SUSPENSION))
        reader->tracks[seen->thread].fiber = event->track + 1;
}

static enclosing_span span_around(const enclosing_reader *reader, uint32_t track, uint32_t thread,
                                  int64_t time)
{
    const trace_filter *filter = reader->filter;
    const track_context *context = reader->tracks + track;
    enclosing_span around = {.track = context->runs_fiber && context->fiber ? context->fiber - 1
                                                                            : track};
    around.span = reader->tracks[around.track].span;
    around.is_chosen = !reader->cursor.is_filtering ||
                       (is_in_range(filter, time) &&
                        (around.span || (!filter->within.count && !filter->tests.count)) &&
                        (!is_hidden(filter, around.track) || !is_hidden(filter, thread)));
    return around;
}

const wispi_event *next_with_enclosing(enclosing_reader *reader, enclosing_span *around)
{
    const wispi_event *event;
    filter_result seen;
    while ((event = next_event(&reader->cursor, &seen)) &&
           (event->kind == WISPI_BEGIN || event->kind == WISPI_END))
        follow_span(reader, event, &seen);
    if (event)
        *around = span_around(reader, event->track, seen.thread, event->time);
    return event;
}

void find_enclosing(enclosing_reader *reader, uint32_t thread, int64_t time, enclosing_span *around)
{
    for (; !reader->is_at_end; reader->ahead = NULL) {
        if (!reader->ahead)
            reader->ahead = next_event(&reader->cursor, &reader->ahead_seen);
        if ((reader->is_at_end = !reader->ahead) || reader->ahead->time > time)
            break;
        if (reader->ahead->kind == WISPI_BEGIN || reader->ahead->kind == WISPI_END)
            follow_span(reader, reader->ahead, &reader->ahead_seen);
    }
    *around = span_around(reader, thread, thread, time);
}

void close_enclosing(enclosing_reader *reader)
{
    close_cursor(&reader->cursor);
    release_filter(&reader->spans);
    free(reader->tracks);
    wispi_strings_free(&reader->names);
    wispi_array_free(&reader->site_names);
}
