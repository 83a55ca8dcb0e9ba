#include "query/cursor.h"

#include "base/memory.h"
#include "base/progress.h"
#include "load/open.h"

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

static void decide_late_spans(const trace_filter *filter, const wispi_trace *view,
                              span_set *accepted)
{
    const wispi_event *event;
    wispi_merge merge;
    uint64_t place = 0;
    wispi_merge_begin(&merge, view);
    while ((event = wispi_merge_next(&merge))) {
        if (event->kind == WISPI_BEGIN)
            event->span->tag = place++;
        else if (event->kind == WISPI_END && is_decided_late(filter, event->span) &&
                 accepts_end(filter, event))
            add_to_set(accepted, event->span->tag);
    }
    wispi_merge_free(&merge);
}

static bool is_accepted(const trace_filter *filter, const wispi_event *event)
{
    bool in_range = event->time >= filter->range.from && event->time <= filter->range.to;
    switch (event->kind) {
    case WISPI_BEGIN:
    case WISPI_END:
        return event->span->marks;
    case WISPI_MARK:
    case WISPI_COUNTER:
    case WISPI_FRAME_BEGIN:
    case WISPI_FRAME_END:
        return accepts_point(filter, event);
    default:
        return in_range && !(filter->hides_waits && event->kind == WISPI_WAKE) &&
               (event->span ? event->span->marks : accepts_point(filter, event));
    }
}

static void open_within(event_cursor *cursor, const trace_filter *filter, const char *activity,
                        bool sees_hidden, wispi_range summed)
{
    bool two_passes = filter->tests.count || filter->range.from;
    *cursor = (event_cursor){.filter = filter,
                             .view = *filter->trace,
                             .is_filtering = is_filtering(filter),
                             .has_progress = activity};
    cursor->view.tracks = (wispi_array){0};
    EACH (wispi_track_info, track, filter->trace->tracks) {
        wispi_track_info *copy = WISPI_PUSH(wispi_track_info, cursor->view.tracks);
        *copy = *track;
        copy->hidden = track->hidden && !sees_hidden;
    }
    if (activity)
        progress_begin(activity, visible_bytes(&cursor->view) << two_passes);
    if (two_passes)
        decide_late_spans(filter, &cursor->view, &cursor->late);
    wispi_merge_within(&cursor->merge, &cursor->view, summed);
}

void open_cursor(event_cursor *cursor, const trace_filter *filter, const char *activity,
                 bool sees_hidden)
{
    open_within(cursor, filter, activity, sees_hidden, wispi_all_time());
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
    if (!is_accepted(filter, event) || wispi_track_at(filter->trace, event->track)->hidden)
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
    wispi_array_free(&cursor->view.tracks);
    wispi_map_free(&cursor->late.page_numbers);
    wispi_array_free(&cursor->late.pages);
}

static void visit_within(const trace_filter *filter, const char *activity, wispi_range summed,
                         bool (*visit)(void *context, const wispi_event *event), void *context)
{
    const wispi_event *event;
    event_cursor cursor;
    open_within(&cursor, filter, activity, false, summed);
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
    visit_within(filter, activity, wispi_all_time(), visit, context);
}

void visit_with_clipped_sums(const trace_filter *filter, const char *activity,
                             bool (*visit)(void *context, const wispi_event *event), void *context)
{
    visit_within(filter, activity, filter->range, visit, context);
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
