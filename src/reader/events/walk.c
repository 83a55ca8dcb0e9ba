#include "reader/events/walk.h"

WISPI_INTERNAL void wispi_walk_shard(wispi_walk *walk, const wispi_trace *trace, uint32_t track,
                                     size_t first, size_t stop, wispi_range range)
{
    static const unsigned char nothing[1] = {0};
    const wispi_track_info *info = wispi_track_at(trace, track);
    wispi_array stack = walk->stack, details = walk->details, buffer = walk->buffer;
    wispi_array_free(&walk->carried);
    wispi_array_free(&walk->carried_details);
    memset(walk, 0, sizeof *walk);
    walk->stack = stack;
    walk->details = details;
    walk->buffer = buffer;
    walk->stack.count = walk->details.count = 0;
    WISPI_PUSH(wispi_span, walk->stack)->level = UINT32_MAX;
    wispi_reserve(&walk->details, 1);
    walk->rest.at = walk->rest.end = nothing;
    walk->trace = trace;
    walk->track = track;
    walk->site_key = wispi_key(info->process, 0);
    walk->range = range;
    walk->event_ns = wispi_process_at(trace, info->process)->event_ns;
    walk->malloc_pool = wispi_process_at(trace, info->process)->malloc_pool;
    walk->first_chunk = walk->next_chunk = first;
    walk->stop_chunk = stop;
    if (first < stop && !wispi_chunk_at(trace, first)->sequence)
        walk->now = wispi_chunk_at(trace, first)->time;
}

WISPI_INTERNAL void wispi_walk_track(wispi_walk *walk, const wispi_trace *trace, uint32_t track,
                                     wispi_range range)
{
    const wispi_track_info *info = wispi_track_at(trace, track);
    wispi_walk_shard(walk, trace, track, info->first_chunk, info->first_chunk + info->chunk_count,
                     range);
}

WISPI_INTERNAL void wispi_walk_free(wispi_walk *walk)
{
    wispi_array_free(&walk->stack);
    wispi_array_free(&walk->details);
    wispi_array_free(&walk->buffer);
    wispi_array_free(&walk->carried);
    wispi_array_free(&walk->carried_details);
}

WISPI_PRIVATE bool wispi_read_begin(wispi_walk *walk, wispi_raw_event raw, uint32_t site,
                                    wispi_event *event)
{
    wispi_detail text = {WISPI_BEGIN, 0, raw.values};
    if (walk->stack.count > WISPI_MAX_WALKED_DEPTH) {
        walk->level += walk->level < INT32_MAX;
        return false;
    }
    wispi_make_room_for_span(walk);
    wispi_open_span(walk, site, event);
    event->span->flags = wispi_flags_of_site(walk->trace, site);
    event->values = raw.values;
    if (raw.values.at < raw.values.end)
        wispi_add_detail(&walk->details, walk->details.count, text);
    return true;
}

WISPI_PRIVATE bool wispi_read_end(wispi_walk *walk, wispi_raw_event raw, wispi_event *event)
{
    uint64_t why = wispi_take_integer(&raw.values);
    uint64_t above = wispi_take_integer(&raw.values);
    if (wispi_top(walk)->level != walk->level) {
        walk->level -= walk->level != 0;
        return false;
    }
    if (why == WISPI_ENDED_BELOW && above <= WISPI_MAX_CARRIED && above + 1 < walk->stack.count &&
        (wispi_top(walk) - above)->level == walk->level - above) {
        walk->to_carry = (uint32_t)above + 1;
        walk->carrying = true;
        return false;
    }
    if (why == WISPI_ENDED_FORGOTTEN || why == WISPI_ENDED_UNWOUND)
        wispi_top(walk)->flags |=
            why == WISPI_ENDED_UNWOUND ? WISPI_SPAN_UNWOUND : WISPI_SPAN_FORGOTTEN;
    wispi_close_span(walk, event);
    return true;
}

WISPI_PRIVATE void wispi_read_clock(wispi_walk *walk, wispi_bytes values)
{
    wispi_sync_point pair;
    pair.tick = walk->tick = wispi_take_integer(&values);
    pair.ns = wispi_take_integer(&values);
    walk->line = wispi_line_at(wispi_source_of(walk->trace, walk->chunk->process), pair);
}

WISPI_PRIVATE void wispi_read_overhead(wispi_walk *walk, wispi_bytes values, wispi_event *event)
{
    double ns = (double)wispi_take_integer(&values) * walk->line.rate;
    int64_t start = walk->now - (int64_t)WISPI_MIN(ns, (double)WISPI_END_OF_TIME);
    event->duration = wispi_within(walk->range, start, walk->now);
    if (event->span) {
        int64_t inside = wispi_within(walk->range, WISPI_MAX(start, event->span->start), walk->now);
        event->span->overhead = WISPI_MIN(event->span->overhead + inside, WISPI_END_OF_TIME);
    }
}

WISPI_INTERNAL void wispi_read_sample(const wispi_trace *trace, uint32_t process,
                                      wispi_event *event)
{
    wispi_bytes values = event->values;
    uint64_t ns;
    event->stack = wispi_take_stack(trace, process, &values);
    ns = wispi_take_integer(&values);
    event->duration = (int64_t)WISPI_MIN(ns, WISPI_LARGEST_SAMPLE);
}

WISPI_PRIVATE wispi_block wispi_take_block_values(wispi_bytes *values)
{
    wispi_block block;
    block.address = wispi_take_integer(values);
    block.has_size = values->at < values->end && *values->at != WISPI_NOTHING;
    block.size = wispi_take_integer(values);
    block.stack_id = (uint32_t)wispi_take_integer(values);
    values->at = values->end;
    return block;
}

WISPI_INLINE void wispi_give_short_block(wispi_walk *walk, wispi_raw_event raw, wispi_event *event)
{
    event->kind = raw.kind == WISPI_SHORT_ALLOC ? WISPI_ALLOC : WISPI_FREE;
    event->site = walk->malloc_pool;
    event->tick = walk->tick;
    event->block = wispi_read_short_block(raw, walk->last_block);
    event->values.at = event->values.end = raw.values.end;
    walk->last_block = event->block.address;
}

WISPI_INTERNAL bool wispi_read_event(wispi_walk *walk, wispi_raw_event raw, wispi_event *event)
{
    uint32_t site = wispi_map_get(&walk->trace->site_numbers, walk->site_key | raw.site);
    wispi_detail detail = {raw.kind, wispi_site_at(walk->trace, site)->name, raw.values};
    wispi_advance(walk, raw.delta);
    event->kind = raw.kind;
    event->site = site;
    event->time = walk->now;
    event->values = raw.values;
    event->span = wispi_top(walk)->level == walk->level ? wispi_top(walk) : NULL;
    switch (raw.kind) {
    case WISPI_BEGIN:
        return wispi_read_begin(walk, raw, site, event);
    case WISPI_END:
        return wispi_read_end(walk, raw, event);
    case WISPI_ARG:
    case WISPI_WORK:
        if (event->span)
            wispi_add_detail(&walk->details, event->span->details, detail);
        return true;
    case WISPI_OVERHEAD:
        wispi_read_overhead(walk, raw.values, event);
        return true;
    case WISPI_FRAME_END:
        (void)wispi_take_integer(&raw.values);
        event->duration =
            walk->now - wispi_time_on(&walk->line, wispi_take_integer(&raw.values), 0, walk->now);
        return true;
    case WISPI_ALLOC:
    case WISPI_FREE:
        event->tick = walk->tick;
        event->block = wispi_take_block_values(&event->values);
        return true;
    case WISPI_SHORT_ALLOC:
    case WISPI_SHORT_FREE:
        wispi_give_short_block(walk, raw, event);
        return true;
    case WISPI_SAMPLE:
        wispi_read_sample(walk->trace, (uint32_t)(walk->site_key >> 32), event);
        return true;
    case WISPI_FRAME_BEGIN:
    case WISPI_NOTE:
    case WISPI_MARK:
    case WISPI_COUNTER:
    case WISPI_STRAY_END:
        return true;
    case WISPI_TIME_OFF_CORE:
        return walk->gives_accounts;
    case WISPI_CLOCK:
        wispi_read_clock(walk, raw.values);
        return false;
    default:
        if (wispi_is_flow(raw.kind))
            return true;
        walk->unknown_events += raw.kind != WISPI_SPAN_AT && !wispi_is_fiber_event(raw.kind);
        return false;
    }
}

WISPI_PRIVATE bool wispi_find_next_event(wispi_walk *walk, wispi_event *event)
{
    for (;;) {
        wispi_raw_event raw;
        if (walk->carrying) {
            if (wispi_step_carrying(walk, event))
                return true;
        } else if (walk->next_run) {
            wispi_begin_run(walk, event);
            return true;
        } else if (walk->between) {
            if (wispi_step_between(walk, event))
                return true;
        } else if (wispi_take_event(&walk->rest, &raw)) {
            if (walk->on_fiber || raw.kind == WISPI_FIBER ? wispi_read_run(walk, raw, event)
                                                          : wispi_read_event(walk, raw, event))
                return true;
        } else if (walk->done) {
            return false;
        } else {
            if (walk->rest.at != walk->rest.end)
                WISPI_STORE(&walk->chunk->damaged, true);
            walk->rest.at = walk->rest.end;
            wispi_enter_next_chunk(walk);
        }
    }
}

/* False if the next event is no short allocation or free. */
WISPI_INLINE bool wispi_take_block_event(wispi_walk *walk, wispi_event *event)
{
    const unsigned char *at = walk->rest.at;
    uint64_t site;
    wispi_raw_event raw;
    if (walk->rest.end - at < 2 || (at[0] & 3) != 3 || !wispi_is_short_block(at[0] >> 2) ||
        !at[1] || walk->rest.end - at < 2 * (ptrdiff_t)at[1])
        return false;
    raw.values.at = at + 2;
    raw.values.end = at + 2 * (size_t)at[1];
    if (!wispi_take_varint(&raw.values, &raw.delta) || !wispi_take_varint(&raw.values, &site) ||
        site > UINT32_MAX)
        return false;
    raw.kind = (uint32_t)at[0] >> 2;
    raw.site = (uint32_t)site;
    walk->rest.at = raw.values.end;
    wispi_advance(walk, raw.delta);
    wispi_give_short_block(walk, raw, event);
    event->time = walk->now;
    event->span = wispi_top(walk)->level == walk->level ? wispi_top(walk) : NULL;
    return true;
}

WISPI_INTERNAL bool wispi_walk_next_slow(wispi_walk *walk, wispi_event *event)
{
    bool found;
    if (wispi_take_block_event(walk, event))
        return true;
    if (walk->parked_end)
        walk->rest.end = walk->parked_end;
    found = wispi_find_next_event(walk, event);
    walk->parked_end = walk->carrying || walk->on_fiber || walk->next_run ? walk->rest.end : NULL;
    if (walk->parked_end)
        walk->rest.end = walk->rest.at;
    return found;
}
