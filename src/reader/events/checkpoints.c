/* Takes a walk from one chunk to the next, and makes its stack agree with the spans that the new
 * chunk lists as open. */
#include "reader/events/walk.h"

WISPI_INTERNAL bool wispi_take_spans(const wispi_trace *trace, uint32_t process, uint64_t tick,
                                     wispi_bytes *events, wispi_checkpoint *checkpoint)
{
    wispi_bytes rest = *events;
    wispi_raw_event event;
    uint64_t level, count;
    if (!wispi_take_event(&rest, &event) || event.kind != WISPI_DEPTH)
        return false;
    level = wispi_take_integer(&event.values);
    count = wispi_take_integer(&event.values);
    if (level > WISPI_MAX_WALKED_DEPTH || count > level || count > WISPI_LISTED_SPANS)
        return false;
    checkpoint->level = (uint32_t)level;
    for (checkpoint->count = 0; checkpoint->count < count; checkpoint->count++) {
        wispi_listed_span *span = checkpoint->spans + checkpoint->count;
        if (!wispi_take_event(&rest, &event) || event.kind != WISPI_OPEN_SPAN)
            return false;
        span->site = wispi_map_get(&trace->site_numbers, wispi_key(process, event.site));
        span->start_tick = tick - wispi_take_integer(&event.values);
    }
    *events = rest;
    return true;
}

WISPI_INTERNAL bool wispi_take_checkpoint(const wispi_trace *trace, const wispi_chunk *chunk,
                                          wispi_bytes *events, wispi_checkpoint *checkpoint)
{
    if (!wispi_take_spans(trace, chunk->process, chunk->start.tick, events, checkpoint))
        return false;
    wispi_list_run(trace, chunk, *events, checkpoint);
    return true;
}

/* The first stop or exit of the process from now on, or NULL. */
WISPI_PRIVATE const wispi_process_end *wispi_next_stop(const wispi_walk *walk)
{
    const wispi_trace *trace = walk->trace;
    const wispi_process_info *process =
        wispi_process_at(trace, wispi_track_at(trace, walk->track)->process);
    size_t low = process->first_end, end = low + process->end_count, high = end;
    WISPI_BISECT(low, high,
                 WISPI_AT(wispi_process_end, trace->process_ends, middle)->time < walk->now);
    return low < end ? WISPI_AT(wispi_process_end, trace->process_ends, low) : NULL;
}

/* What a span did from now until the next event that is known is not known to be its own. */
WISPI_PRIVATE void wispi_pass_over_loss(const wispi_walk *walk, wispi_span *span)
{
    int64_t until = walk->chunk->time;
    if (walk->next_listed < walk->checkpoint.count)
        until = wispi_time_on(&walk->line, walk->checkpoint.spans[walk->next_listed].start_tick,
                              walk->now, until);
    wispi_add_unseen(span, wispi_within(walk->range, walk->now, until));
}

/* Compares the stack with the checkpoint. They differ after a loss, a stop or a siglongjmp. */
WISPI_PRIVATE void wispi_plan_checkpoint(wispi_walk *walk, const wispi_chunk *chunk, bool after_gap)
{
    const wispi_checkpoint *checkpoint = &walk->checkpoint;
    wispi_span *stack = (wispi_span *)walk->stack.items;
    uint32_t unlisted = checkpoint->level - checkpoint->count, i;
    const wispi_process_end *stop = wispi_next_stop(walk);
    size_t keep = walk->stack.count - 1;
    while (keep && stack[keep].level > unlisted)
        keep--;
    for (i = walk->next_listed = 0; i < checkpoint->count && keep + 1 < walk->stack.count; i++) {
        const wispi_listed_span *listed = checkpoint->spans + i;
        const wispi_span *known = stack + keep + 1;
        /* An earlier checkpoint left this one out. Opening it now would split the spans above it.
         */
        if (known->level > unlisted + i + 1)
            continue;
        if (known->level != unlisted + i + 1 || known->site != listed->site ||
            known->start_tick != listed->start_tick)
            break;
        walk->next_listed = i + 1;
        keep++;
    }
    walk->keep = keep;
    if (after_gap && keep)
        wispi_pass_over_loss(walk, stack + keep);
    walk->closing_flags = after_gap ? WISPI_SPAN_CUT : 0;
    walk->closing_time = walk->now;
    if (!after_gap && stop && stop->time <= chunk->time) {
        walk->closing_flags = WISPI_SPAN_OPEN | WISPI_SPAN_STOPPED;
        walk->closing_time = stop->time;
    }
}

WISPI_PRIVATE void wispi_plan_track_end(wispi_walk *walk)
{
    const wispi_track_info *track = wispi_track_at(walk->trace, walk->track);
    const wispi_process_end *stop = wispi_next_stop(walk);
    int64_t end = stop ? stop->time : wispi_process_at(walk->trace, track->process)->last_time;
    bool is_cut =
        walk->events_seen < track->events || (walk->chunk && WISPI_LOAD(&walk->chunk->damaged));
    if (track->has_ended) {
        int64_t ended =
            wispi_time_of(wispi_source_of(walk->trace, track->process), track->ended_at);
        end = WISPI_MIN(end, ended);
    }
    walk->keep = walk->next_listed = walk->checkpoint.count = 0;
    walk->closing_flags = is_cut ? WISPI_SPAN_CUT : WISPI_SPAN_OPEN;
    if (stop && stop->stopped && stop->time == end)
        walk->closing_flags |= WISPI_SPAN_STOPPED;
    walk->closing_time = is_cut ? walk->now : WISPI_MAX(end, walk->now);
    walk->between = walk->done = true;
}

WISPI_INTERNAL void wispi_enter_next_chunk(wispi_walk *walk)
{
    const wispi_trace *trace = walk->trace;
    const wispi_track_info *track = wispi_track_at(trace, walk->track);
    size_t track_end = track->first_chunk + track->chunk_count;
    wispi_chunk *chunk = NULL, *before = walk->chunk;
    int use = WISPI_READ_CHUNK;
    if (walk->unknown_events)
        WISPI_STORE(&before->unknown_events, walk->unknown_events);
    walk->unknown_events = 0;
    while (!chunk && walk->next_chunk < track_end && walk->next_chunk <= walk->stop_chunk) {
        use = walk->uses ? walk->uses[walk->next_chunk] : use;
        chunk = wispi_chunk_at(trace, walk->next_chunk++);
        if (use == WISPI_SKIP_CHUNK ||
            !wispi_load_chunk(trace, chunk, &walk->buffer, &walk->waiting))
            chunk = NULL;
    }
    if (!chunk) {
        wispi_plan_track_end(walk);
        return;
    }
    walk->chunk = chunk;
    walk->events_seen = chunk->events_before + chunk->events;
    walk->line = wispi_line_at(wispi_source_of(trace, chunk->process), chunk->start);
    walk->ceiling = walk->next_chunk < track_end ? chunk[1].time : WISPI_END_OF_TIME;
    walk->between = true;
    walk->done = walk->next_chunk > walk->stop_chunk;
    if (wispi_take_checkpoint(trace, chunk, &walk->waiting, &walk->checkpoint)) {
        walk->on_fiber = walk->checkpoint.on_fiber;
        wispi_plan_checkpoint(walk, chunk,
                              !before || before->sequence + 1 != chunk->sequence ||
                                  WISPI_LOAD(&before->damaged));
    } else {
        walk->keep = walk->stack.count - 1;
        walk->checkpoint.level = walk->level;
        walk->next_listed = walk->checkpoint.count = 0;
    }
    if (use == WISPI_READ_CHECKPOINT)
        walk->waiting.at = walk->waiting.end;
}

WISPI_INTERNAL bool wispi_step_between(wispi_walk *walk, wispi_event *event)
{
    const wispi_checkpoint *checkpoint = &walk->checkpoint;
    const wispi_chunk *chunk = walk->chunk;
    if (walk->stack.count - 1 > walk->keep) {
        walk->now = walk->closing_time;
        wispi_top(walk)->flags |= walk->closing_flags;
        wispi_close_span(walk, event);
        return true;
    }
    if (walk->next_listed < checkpoint->count) {
        const wispi_listed_span *listed = checkpoint->spans + walk->next_listed;
        size_t track_start = wispi_track_at(walk->trace, walk->track)->first_chunk;
        bool inherited =
            walk->first_chunk > track_start && walk->next_chunk - 1 == walk->first_chunk;
        walk->level = checkpoint->level - checkpoint->count + walk->next_listed++;
        walk->tick = listed->start_tick;
        walk->now = wispi_time_on(&walk->line, walk->tick, walk->now, chunk->time);
        wispi_make_room_for_span(walk);
        wispi_open_span(walk, listed->site, event);
        event->span->flags = inherited ? WISPI_SPAN_INHERITED : WISPI_SPAN_RECOVERED;
        event->span->flags |= wispi_flags_of_site(walk->trace, listed->site);
        event->span->overhead = 0;
        if (!inherited)
            wispi_pass_over_loss(walk, event->span);
        walk->keep++;
        return true;
    }
    walk->between = false;
    if (!walk->done) {
        walk->level = checkpoint->level;
        walk->tick = chunk->start.tick;
        walk->last_block = 0;
        walk->now = chunk->time;
        walk->rest = walk->waiting;
    }
    return false;
}
