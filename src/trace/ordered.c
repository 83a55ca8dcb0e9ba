#include "trace/ordered.h"

#include "base/memory.h"
#include "base/progress.h"
#include "decode/merge.h"
#include "trace/open.h"

#include <stdlib.h>

/* Whether a span has an argument, or lasts into the range, is known only at its end. A first pass
 * notes such spans by their place in the order, a bit each, in pages that exist only where one
 * passed. */
enum { PAGE_BITS = 1024 };

typedef struct span_set {
    wispi_map page_numbers;
    wispi_array pages;
} span_set;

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

static void decide_late_spans(const trace_filter *filter, span_set *accepted)
{
    const wispi_event *event;
    wispi_merge merge;
    uint64_t place = 0;
    wispi_merge_begin(&merge, filter->trace);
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

/* The events in order, each with the filter's verdict. */
typedef struct sieve {
    const trace_filter *filter;
    bool is_filtering;
    span_set late;
    wispi_merge merge;
    uint64_t place;
    wispi_event clipped;
} sieve;

static void begin_sieve(sieve *state, const trace_filter *filter, const char *activity)
{
    bool two_passes = filter->tests.count || filter->range.from;
    *state = (sieve){.filter = filter, .is_filtering = is_filtering(filter)};
    progress_begin(activity, visible_bytes(filter->trace) << two_passes);
    if (two_passes)
        decide_late_spans(filter, &state->late);
    wispi_merge_begin(&state->merge, filter->trace);
}

/* The event as it is shown, or NULL. */
static const wispi_event *sift(sieve *state, const wispi_event *event)
{
    const trace_filter *filter = state->filter;
    if (event->kind == WISPI_BEGIN) {
        event->span->marks =
            event->time <= filter->range.to && accepts_name(filter, event->site, event->values) &&
            (!is_decided_late(filter, event->span) || is_in_set(&state->late, state->place));
        state->place++;
    }
    if (!is_accepted(filter, event))
        return NULL;
    state->clipped = *event;
    state->clipped.time = WISPI_MIN(WISPI_MAX(event->time, filter->range.from), filter->range.to);
    return &state->clipped;
}

static void end_sieve(sieve *state)
{
    progress_end();
    wispi_merge_free(&state->merge);
    wispi_map_free(&state->late.page_numbers);
    wispi_array_free(&state->late.pages);
}

void visit_in_order(const trace_filter *filter, const char *activity,
                    bool (*visit)(void *context, const wispi_event *event), void *context)
{
    const wispi_event *event;
    sieve state;
    begin_sieve(&state, filter, activity);
    while ((event = wispi_merge_next(&state.merge))) {
        event = state.is_filtering ? sift(&state, event) : event;
        if (event && !visit(context, event))
            break;
    }
    end_sieve(&state);
}

/* The weave still stands at the thread that gave a fiber's event. */
static uint32_t thread_of(const wispi_merge *merge, const wispi_event *event)
{
    const wispi_weave *weave = &merge->timed.weave;
    if (!wispi_track_at(merge->trace, event->track)->is_fiber || !weave->current)
        return event->track;
    const wispi_shuttle *shuttle = WISPI_AT(wispi_shuttle, weave->shuttles, weave->current - 1);
    const wispi_chunk *chunk = wispi_chunk_at(merge->trace, shuttle->end_chunk - 1);
    uint32_t number =
        wispi_map_get(&merge->trace->track_numbers, wispi_key(chunk->process, chunk->stream));
    return number ? number - 1 : event->track;
}

void visit_everything(const trace_filter *filter, const char *activity, sighting_visitor *visit,
                      void *context)
{
    size_t count = filter->trace->tracks.count;
    bool *hidden = allocate(count, sizeof *hidden);
    const wispi_event *event;
    sieve state;
    for (size_t i = 0; i < count; i++) {
        hidden[i] = wispi_track_at(filter->trace, i)->hidden;
        wispi_track_at(filter->trace, i)->hidden = false;
    }
    begin_sieve(&state, filter, activity);
    while ((event = wispi_merge_next(&state.merge))) {
        sighting seen = {state.is_filtering ? sift(&state, event) : event,
                         thread_of(&state.merge, event)};
        seen.shown = hidden[event->track] ? NULL : seen.shown;
        if (!visit(context, event, &seen))
            break;
    }
    end_sieve(&state);
    for (size_t i = 0; i < count; i++)
        wispi_track_at(filter->trace, i)->hidden = hidden[i];
    free(hidden);
}
