#include "reader/events/explicit_times.h"

/* A span may nest in one of a track's first few lanes. Past those it takes a free one. */
enum { WISPI_NESTING_LANES = 16 };

typedef struct wispi_lane {
    uint32_t track, number, next_free;
    wispi_array stack; /* wispi_span, whose start_tick holds its end. */
} wispi_lane;

WISPI_INTERNAL bool wispi_take_explicit(wispi_bytes *events, wispi_explicit_span *span)
{
    wispi_raw_event event;
    while (wispi_take_event(events, &event)) {
        if (event.kind != WISPI_SPAN_AT)
            continue;
        span->site = event.site;
        span->track_site = (uint32_t)wispi_take_integer(&event.values);
        span->start_ns = wispi_take_integer(&event.values);
        span->duration = wispi_take_integer(&event.values);
        span->start_ns = WISPI_MIN(span->start_ns, (uint64_t)WISPI_END_OF_TIME);
        span->duration = WISPI_MIN(span->duration, (uint64_t)WISPI_END_OF_TIME);
        return true;
    }
    return false;
}

WISPI_INTERNAL uint64_t wispi_survey_explicit(wispi_trace *trace, wispi_chunk *chunk,
                                              wispi_array *buffer)
{
    wispi_explicit_span span;
    wispi_bytes events;
    uint64_t end_ns = 0;
    chunk->explicit_from_ns = UINT64_MAX;
    wispi_load_chunk(trace, chunk, buffer, &events);
    while (wispi_take_explicit(&events, &span)) {
        uint64_t key = wispi_key(chunk->process, span.track_site);
        uint32_t *number = wispi_map_at(&trace->explicit_numbers, key);
        if (!*number) {
            wispi_track_info *track = WISPI_PUSH(wispi_track_info, trace->tracks);
            track->process = chunk->process;
            track->name = wispi_site_at(trace, wispi_map_get(&trace->site_numbers, key))->name;
            track->is_named = true;
            *number = (uint32_t)trace->tracks.count;
        }
        chunk->explicit_from_ns = WISPI_MIN(chunk->explicit_from_ns, span.start_ns);
        end_ns = WISPI_MAX(end_ns, span.start_ns + span.duration);
    }
    chunk->holds_explicit = chunk->explicit_from_ns != UINT64_MAX;
    return end_ns;
}

WISPI_INTERNAL void wispi_explicit_begin(wispi_explicit_walk *walk, const wispi_trace *trace,
                                         wispi_range range)
{
    size_t i;
    memset(walk, 0, sizeof *walk);
    walk->trace = trace;
    walk->range = range;
    wispi_demux_begin(&walk->demux, trace, range);
    wispi_kernel_reader_begin(&walk->kernel_reader, trace);
    for (i = 0; i < trace->chunks.count; i++) {
        const wispi_chunk *chunk = wispi_chunk_at(trace, i);
        const wispi_source *source = wispi_source_of(trace, chunk->process);
        if (chunk->holds_explicit && chunk->stream)
            wispi_heap_push(&walk->chunks,
                            (uint64_t)wispi_time_of_ns(source, chunk->explicit_from_ns), 0, i);
    }
}

WISPI_PRIVATE void wispi_queue_chunk(wispi_explicit_walk *walk, wispi_chunk *chunk)
{
    const wispi_trace *trace = walk->trace;
    const wispi_source *source = wispi_source_of(trace, chunk->process);
    wispi_explicit_span span;
    wispi_bytes events;
    wispi_load_chunk(trace, chunk, &walk->buffer, &events);
    while (wispi_take_explicit(&events, &span)) {
        uint32_t track =
            wispi_map_get(&trace->explicit_numbers, wispi_key(chunk->process, span.track_site));
        uint32_t site = wispi_map_get(&trace->site_numbers, wispi_key(chunk->process, span.site));
        int64_t start = wispi_time_of_ns(source, span.start_ns);
        int64_t end = WISPI_MIN(start + (int64_t)span.duration, WISPI_END_OF_TIME);
        /* Of two that start together, the longer comes first, to be the parent. */
        if (track && !wispi_track_at(trace, track - 1)->hidden)
            wispi_heap_push(&walk->starts, (uint64_t)start, ~(uint64_t)end,
                            wispi_key(track - 1, site));
    }
}

WISPI_PRIVATE wispi_span *wispi_lane_top(const wispi_lane *lane)
{
    return lane->stack.count ? WISPI_AT(wispi_span, lane->stack, lane->stack.count - 1) : NULL;
}

WISPI_PRIVATE uint32_t wispi_choose_lane(wispi_explicit_walk *walk, uint32_t track, uint64_t end)
{
    uint32_t count = wispi_map_get(&walk->lane_counts, track), number, found;
    wispi_lane *lane;
    for (number = 0; number < WISPI_MIN(count, (uint32_t)WISPI_NESTING_LANES); number++) {
        const wispi_span *top;
        found = wispi_map_get(&walk->lane_numbers, wispi_key(track, number)) - 1;
        top = wispi_lane_top(WISPI_AT(wispi_lane, walk->lanes, found));
        if (!top || top->start_tick >= end)
            return found;
    }
    found = wispi_map_get(&walk->free_lanes, track);
    if (found) {
        *wispi_map_at(&walk->free_lanes, track) =
            WISPI_AT(wispi_lane, walk->lanes, found - 1)->next_free;
        return found - 1;
    }
    lane = WISPI_PUSH(wispi_lane, walk->lanes);
    lane->track = track;
    lane->number = (*wispi_map_at(&walk->lane_counts, track))++;
    *wispi_map_at(&walk->lane_numbers, wispi_key(track, count)) = (uint32_t)walk->lanes.count;
    return (uint32_t)walk->lanes.count - 1;
}

WISPI_PRIVATE wispi_lane *wispi_begin_explicit(wispi_explicit_walk *walk, wispi_event *event)
{
    wispi_ranked next = wispi_heap_pop(&walk->starts);
    uint32_t number = wispi_choose_lane(walk, (uint32_t)(next.item >> 32), ~next.tie);
    wispi_lane *lane = WISPI_AT(wispi_lane, walk->lanes, number);
    wispi_span *span = WISPI_PUSH(wispi_span, lane->stack);
    span->start = event->time = (int64_t)next.rank;
    span->start_tick = ~next.tie;
    span->site = (uint32_t)next.item;
    span->level = (uint32_t)lane->stack.count;
    wispi_heap_push(&walk->ends, span->start_tick, 0, number);
    event->kind = WISPI_BEGIN;
    event->span = span;
    return lane;
}

WISPI_PRIVATE wispi_lane *wispi_end_explicit(wispi_explicit_walk *walk, wispi_event *event)
{
    wispi_ranked next = wispi_heap_pop(&walk->ends);
    wispi_lane *lane = WISPI_AT(wispi_lane, walk->lanes, next.item);
    event->kind = WISPI_END;
    event->time = (int64_t)next.rank;
    event->span = wispi_lane_top(lane);
    if (--lane->stack.count) {
        event->span[-1].children += wispi_within(walk->range, event->span->start, event->time);
    } else if (lane->number >= WISPI_NESTING_LANES) {
        uint32_t *first_free = wispi_map_at(&walk->free_lanes, lane->track);
        lane->next_free = *first_free;
        *first_free = (uint32_t)next.item + 1;
    }
    return lane;
}

WISPI_PRIVATE bool wispi_next_fibers_or_kernel(wispi_explicit_walk *walk, int64_t until,
                                               wispi_event *event)
{
    for (;;) {
        int64_t kernel = wispi_next_kernel_time(&walk->kernel_reader);
        while (wispi_demux_next(&walk->demux, WISPI_MIN(until, kernel), event))
            if (!wispi_track_at(walk->trace, event->track)->hidden)
                return true;
        if (kernel > until || kernel == INT64_MAX)
            return false;
        if (wispi_kernel_reader_next(&walk->kernel_reader, kernel, event))
            return true;
    }
}

WISPI_INTERNAL bool wispi_explicit_next(wispi_explicit_walk *walk, wispi_event *event)
{
    const wispi_ranked *chunk, *start, *end = wispi_heap_top(&walk->ends);
    const wispi_lane *lane;
    uint64_t until;
    while (start = wispi_heap_top(&walk->starts), chunk = wispi_heap_top(&walk->chunks),
           chunk && (!start || chunk->rank <= start->rank))
        wispi_queue_chunk(walk,
                          wispi_chunk_at(walk->trace, (size_t)wispi_heap_pop(&walk->chunks).item));
    until = start ? start->rank : (uint64_t)INT64_MAX;
    if (wispi_next_fibers_or_kernel(walk, (int64_t)(end ? WISPI_MIN(until, end->rank) : until),
                                    event))
        return true;
    if (!start && !end)
        return false;
    lane = start && (!end || start->rank < end->rank) ? wispi_begin_explicit(walk, event)
                                                      : wispi_end_explicit(walk, event);
    event->site = event->span->site;
    event->track = lane->track;
    event->lane = lane->number;
    event->values.at = event->values.end = NULL;
    return true;
}

WISPI_INTERNAL void wispi_explicit_free(wispi_explicit_walk *walk)
{
    size_t i;
    for (i = 0; i < walk->lanes.count; i++)
        wispi_array_free(&WISPI_AT(wispi_lane, walk->lanes, i)->stack);
    wispi_demux_free(&walk->demux);
    wispi_kernel_reader_free(&walk->kernel_reader);
    wispi_array_free(&walk->lanes);
    wispi_array_free(&walk->chunks);
    wispi_array_free(&walk->starts);
    wispi_array_free(&walk->ends);
    wispi_array_free(&walk->buffer);
    wispi_map_free(&walk->lane_numbers);
    wispi_map_free(&walk->lane_counts);
    wispi_map_free(&walk->free_lanes);
}
