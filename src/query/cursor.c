#include "query/cursor.h"

#include "base/memory.h"
#include "base/progress.h"
#include "query/seek.h"

#include <stdlib.h>

/* Whether a span has an argument, or lasts into the range, is known only at its end. A first pass
 * notes such spans by their place in the order, a bit each, in pages that exist only where one
 * passed. */
enum { PAGE_BITS = 1024 };

static void add_to_set(span_set *set, uint64_t place)
{
    uint32_t *page = wispi_map_at(&set->page_numbers, place / PAGE_BITS);
    *page = *page ? *page : (uint32_t)set->page_numbers.count;
    unsigned char *bits = item_at(&set->pages, PAGE_BITS / 8, *page - 1);
    bits[place % PAGE_BITS / 8] |= (unsigned char)(1u << place % 8);
}

static bool is_in_set(const span_set *set, uint64_t place)
{
    size_t page = wispi_map_get(&set->page_numbers, place / PAGE_BITS);
    const unsigned char *bits = set->pages.items;
    return page && bits[(page - 1) * (PAGE_BITS / 8) + place % PAGE_BITS / 8] >> place % 8 & 1;
}

static bool is_decided_late(const trace_filter *filter, const wispi_span *span)
{
    return filter->tests.count || span->start < filter->range.from;
}

static void decide_late_spans(event_cursor *cursor)
{
    const trace_filter *filter = cursor->filter;
    const wispi_event *event;
    wispi_merge merge;
    uint64_t place = 0;
    wispi_merge_begin(&merge, cursor->read.trace);
    merge.uses = cursor->uses;
    while ((event = wispi_merge_next(&merge))) {
        if (event->kind == WISPI_BEGIN)
            event->span->tag = place++;
        else if (event->kind == WISPI_END && is_decided_late(filter, event->span) &&
                 accepts_end(filter, event))
            add_to_set(&cursor->late, event->span->tag);
    }
    wispi_merge_free(&merge);
}

/* The caller has set the filter, and chosen the tracks and chunks to read. */
static void begin_reading(event_cursor *cursor, const char *activity, wispi_range summed)
{
    const trace_filter *filter = cursor->filter;
    bool two_passes = filter->tests.count || filter->range.from;
    cursor->is_filtering = is_filtering(filter);
    cursor->has_progress = activity;
    if (activity)
        progress_begin(activity, chosen_bytes(cursor->read.trace, cursor->uses) << two_passes);
    if (two_passes)
        decide_late_spans(cursor);
    wispi_merge_within(&cursor->merge, cursor->read.trace, summed);
    cursor->merge.uses = cursor->uses;
}

void open_cursor(event_cursor *cursor, const trace_filter *filter, const char *activity,
                 bool sees_hidden)
{
    *cursor = (event_cursor){.filter = filter, .read.trace = filter->trace};
    for (size_t i = 0; i < filter->trace->tracks.count && sees_hidden; i++)
        if (is_hidden(filter, i))
            own_track(&cursor->read, i)->hidden = false;
    begin_reading(cursor, activity, filter->range);
}

/* The event as it is shown, or NULL. */
static const wispi_event *sift(event_cursor *cursor, const wispi_event *event)
{
    const trace_filter *filter = cursor->filter;
    if (event->kind == WISPI_BEGIN) {
        event->span->marks =
            event->time <= filter->range.to && accepts_name(filter, event->site, event->values) &&
            (!is_decided_late(filter, event->span) || is_in_set(&cursor->late, cursor->place));
        cursor->place++;
    }
    if (!accepts_event(filter, event, event->span && event->span->marks))
        return NULL;
    cursor->clipped = *event;
    cursor->clipped.time = WISPI_MIN(WISPI_MAX(event->time, filter->range.from), filter->range.to);
    return &cursor->clipped;
}

/* The fiber demux still stands at the thread that gave a fiber's event. */
static uint32_t thread_of(const wispi_merge *merge, const wispi_event *event)
{
    const wispi_demux *demux = &merge->timed.demux;
    if (!demux->current || !wispi_track_at(merge->trace, event->track)->is_fiber)
        return event->track;
    const wispi_thread_cursor *thread_cursor =
        WISPI_AT(wispi_thread_cursor, demux->thread_cursors, demux->current - 1);
    const wispi_chunk *chunk = wispi_chunk_at(merge->trace, thread_cursor->end_chunk - 1);
    uint32_t number =
        wispi_map_get(&merge->trace->track_numbers, wispi_key(chunk->process, chunk->stream));
    return number ? number - 1 : event->track;
}

const wispi_event *next_event(event_cursor *cursor, filter_result *seen)
{
    const wispi_event *event = wispi_merge_next(&cursor->merge);
    if (event)
        *seen = (filter_result){cursor->is_filtering ? sift(cursor, event) : event,
                                thread_of(&cursor->merge, event)};
    return event;
}

void close_cursor(event_cursor *cursor)
{
    if (cursor->has_progress)
        progress_end();
    wispi_merge_free(&cursor->merge);
    release_filter(&cursor->read);
    free(cursor->uses);
    wispi_map_free(&cursor->late.page_numbers);
    wispi_array_free(&cursor->late.pages);
}

static void visit_within(const trace_filter *filter, const char *activity, wispi_range summed,
                         unsigned ignores, bool (*visit)(void *context, const wispi_event *event),
                         void *context)
{
    const wispi_event *event;
    event_cursor cursor = {
        .filter = filter, .read.trace = filter->trace, .uses = choose_chunks(filter, ignores)};
    begin_reading(&cursor, activity, summed);
    while ((event = wispi_merge_next(&cursor.merge))) {
        event = cursor.is_filtering ? sift(&cursor, event) : event;
        if (event && !visit(context, event))
            break;
    }
    close_cursor(&cursor);
}

void visit_in_order(const trace_filter *filter, const char *activity,
                    bool (*visit)(void *context, const wispi_event *event), void *context)
{
    visit_within(filter, activity, wispi_all_time(), 0, visit, context);
}

void visit_for_times(const trace_filter *filter, const char *activity,
                     bool (*visit)(void *context, const wispi_event *event), void *context)
{
    visit_within(filter, activity, filter->range, IGNORES_ARGS | IGNORES_WORK, visit, context);
}

void visit_everything(const trace_filter *filter, const char *activity,
                      filter_result_visitor *visit, void *context)
{
    const wispi_event *event;
    event_cursor cursor;
    filter_result seen;
    open_cursor(&cursor, filter, activity, true);
    while ((event = next_event(&cursor, &seen)) && visit(context, event, &seen))
        continue;
    close_cursor(&cursor);
}
