/* The stacks of fibers and async spans, and the ends and begins that keep them true. */
#include "reader/events/demux.h"

WISPI_PRIVATE void wispi_unload_fiber_state(wispi_demux *demux)
{
    static const wispi_array none = {NULL, 0, 0};
    wispi_walk *walk = &demux->walk;
    wispi_fiber_state *fiber_state = wispi_fiber_state_at(demux, demux->loaded);
    wispi_fiber_state *keeper =
        walk->stack.count > 1 ? fiber_state : WISPI_PUSH(wispi_fiber_state, demux->spares);
    keeper->stack = walk->stack;
    keeper->details = walk->details;
    fiber_state->level = walk->level;
    walk->stack = walk->details = none;
    demux->loaded = 0;
}

WISPI_INTERNAL void wispi_load_fiber_state(wispi_demux *demux, uint32_t number)
{
    static const wispi_array none = {NULL, 0, 0};
    wispi_walk *walk = &demux->walk;
    wispi_fiber_state *fiber_state = wispi_fiber_state_at(demux, number), *keeper = fiber_state;
    uint32_t process;
    walk->now = WISPI_MAX(walk->now, fiber_state->time);
    if (demux->loaded == number && fiber_state->is_listed)
        return;
    if (demux->loaded)
        wispi_unload_fiber_state(demux);
    if (!fiber_state->stack.count && demux->spares.count)
        keeper = WISPI_AT(wispi_fiber_state, demux->spares, --demux->spares.count);
    walk->stack = keeper->stack;
    walk->details = keeper->details;
    keeper->stack = keeper->details = none;
    if (walk->stack.count <= 1) {
        walk->stack.count = walk->details.count = 0;
        WISPI_PUSH(wispi_span, walk->stack)->level = UINT32_MAX;
        wispi_reserve(&walk->details, 1);
    }
    process = wispi_track_at(walk->trace, fiber_state->track)->process;
    walk->level = fiber_state->level;
    walk->site_key = wispi_key(process, 0);
    walk->event_ns = wispi_process_at(walk->trace, process)->event_ns;
    demux->loaded = number;
    if (!fiber_state->is_listed && demux->sweeping != process + 1) {
        uint32_t *first = wispi_map_at(&demux->first_listed, process);
        if (*first)
            wispi_fiber_state_at(demux, *first)->previous = number;
        fiber_state->next = *first;
        fiber_state->previous = 0;
        fiber_state->is_listed = true;
        *first = number;
    }
}

WISPI_INTERNAL void wispi_unlist_fiber_state(wispi_demux *demux, uint32_t number)
{
    wispi_fiber_state *state = wispi_fiber_state_at(demux, number);
    uint32_t process = wispi_track_at(demux->walk.trace, state->track)->process;
    state->is_listed = false;
    if (state->next)
        wispi_fiber_state_at(demux, state->next)->previous = state->previous;
    *(state->previous ? &wispi_fiber_state_at(demux, state->previous)->next
                      : wispi_map_at(&demux->first_listed, process)) = state->next;
}

/* Frees the state of a fiber that has ended, and that is loaded with nothing open, for another. */
WISPI_PRIVATE void wispi_retire_fiber_state(wispi_demux *demux, uint32_t number)
{
    wispi_fiber_state *state = wispi_fiber_state_at(demux, number);
    wispi_unload_fiber_state(demux);
    wispi_unlist_fiber_state(demux, number);
    wispi_map_remove(&demux->fibers, state->track);
    memset(state, 0, sizeof *state);
    state->next = demux->first_unused;
    demux->first_unused = number;
}

WISPI_INTERNAL void wispi_add_pending_op(wispi_demux *demux, uint32_t fiber_state, uint32_t kind,
                                         uint32_t level, uint32_t flags)
{
    wispi_pending_op pending_op = {fiber_state, kind, level, flags};
    demux->pending_ops[demux->pending_op_count++] = pending_op;
}

WISPI_PRIVATE void wispi_open_made_up(wispi_walk *walk, uint32_t site, wispi_event *event)
{
    wispi_reserve(&walk->stack, (walk->stack.count + 1) * sizeof(wispi_span));
    wispi_open_span(walk, site, event);
    event->span->overhead = 0;
}

/* Events must stay in time order, so such a span is shown from here, with the rest as earlier. */
WISPI_PRIVATE bool wispi_recover_span(wispi_demux *demux, wispi_event *event)
{
    const wispi_checkpoint *checkpoint = &demux->checkpoint;
    wispi_walk *walk = &demux->walk;
    uint32_t known = walk->stack.count > 1 ? wispi_top(walk)->level : 0;
    uint32_t unlisted = checkpoint->level - checkpoint->count;
    const wispi_listed_span *listed;
    walk->level = WISPI_MAX(known, unlisted);
    if (walk->level >= checkpoint->level)
        return false;
    listed = checkpoint->spans + (walk->level - unlisted);
    wispi_open_made_up(walk, listed->site, event);
    event->span->start_tick = listed->start_tick;
    event->span->flags = WISPI_SPAN_RECOVERED | wispi_flags_of_site(walk->trace, listed->site);
    event->span->earlier = wispi_within(
        walk->range, wispi_time_on(&walk->line, listed->start_tick, 0, walk->now), walk->now);
    return true;
}

/* Returns false when the pending operation is done. */
WISPI_PRIVATE bool wispi_step_pending_op(wispi_demux *demux, const wispi_pending_op *pending_op,
                                         wispi_event *event)
{
    wispi_fiber_state *fiber_state = wispi_fiber_state_at(demux, pending_op->fiber_state);
    wispi_walk *walk = &demux->walk;
    bool has_open = walk->stack.count > 1;
    if (pending_op->kind == WISPI_RETIRE) {
        if (!has_open)
            wispi_retire_fiber_state(demux, pending_op->fiber_state);
        return false;
    }
    if (pending_op->kind == WISPI_SUSPEND) {
        if (fiber_state->is_suspended || !has_open)
            return false;
        fiber_state->is_suspended = true;
        wispi_open_made_up(walk, walk->trace->suspended_site, event);
        event->span->flags = WISPI_SPAN_SUSPENSION;
        return true;
    }
    if (fiber_state->is_suspended) {
        fiber_state->is_suspended = false;
        wispi_close_span(walk, event);
        return true;
    }
    if (pending_op->kind == WISPI_RECOVER)
        return wispi_recover_span(demux, event);
    if (has_open && wispi_top(walk)->level > pending_op->level) {
        wispi_top(walk)->flags |= pending_op->flags;
        wispi_close_span(walk, event);
        return true;
    }
    walk->level = pending_op->level;
    return false;
}

WISPI_INTERNAL bool wispi_do_pending_ops(wispi_demux *demux, wispi_event *event)
{
    for (; demux->next_pending_op < demux->pending_op_count; demux->next_pending_op++) {
        wispi_load_fiber_state(demux, demux->pending_ops[demux->next_pending_op].fiber_state);
        if (wispi_step_pending_op(demux, demux->pending_ops + demux->next_pending_op, event))
            return true;
    }
    demux->next_pending_op = demux->pending_op_count = 0;
    return false;
}

WISPI_INTERNAL uint32_t wispi_state_of_fiber(wispi_demux *demux, uint32_t process, uint32_t number)
{
    uint32_t track =
        number ? wispi_map_get(&demux->walk.trace->fiber_numbers, wispi_key(process, number)) : 0;
    uint32_t *state = track ? wispi_map_at(&demux->fibers, track - 1) : NULL;
    if (!state || *state)
        return state ? *state : 0;
    if (!demux->first_unused) {
        (void)WISPI_PUSH(wispi_fiber_state, demux->fiber_states);
        demux->first_unused = (uint32_t)demux->fiber_states.count;
    }
    *state = demux->first_unused;
    demux->first_unused = wispi_fiber_state_at(demux, *state)->next;
    wispi_fiber_state_at(demux, *state)->track = track - 1;
    return *state;
}

WISPI_INTERNAL uint32_t wispi_take_lane(wispi_demux *demux, uint32_t process, uint64_t key)
{
    wispi_array *free_lanes;
    uint32_t track = wispi_map_get(&demux->walk.trace->fiber_numbers, wispi_key(process, 0));
    uint32_t number, *latest;
    wispi_fiber_state *lane;
    if (!track)
        return 0;
    if (process >= demux->free_lanes.count)
        wispi_extend(&demux->free_lanes, sizeof *free_lanes, process + 1 - demux->free_lanes.count);
    free_lanes = WISPI_AT(wispi_array, demux->free_lanes, process);
    if (free_lanes->count) {
        number = (uint32_t)wispi_heap_pop(free_lanes).rank;
    } else {
        lane = WISPI_PUSH(wispi_fiber_state, demux->fiber_states);
        lane->track = track - 1;
        lane->lane = (*wispi_map_at(&demux->lane_counts, process))++;
        number = (uint32_t)demux->fiber_states.count;
    }
    lane = wispi_fiber_state_at(demux, number);
    latest = wispi_map_at(&demux->open_async, key);
    lane->key = key;
    lane->earlier = *latest;
    lane->has_ended = false;
    return *latest = number;
}

/* Unless the process has ended, it is the latest with its key. */
WISPI_INTERNAL void wispi_free_lane(wispi_demux *demux, uint32_t number)
{
    wispi_fiber_state *lane = wispi_fiber_state_at(demux, number);
    uint32_t process = wispi_track_at(demux->walk.trace, lane->track)->process;
    if (lane->has_ended)
        return;
    lane->has_ended = true;
    if (lane->earlier && !demux->sweeping)
        *wispi_map_at(&demux->open_async, lane->key) = lane->earlier;
    else
        wispi_map_remove(&demux->open_async, lane->key);
    wispi_heap_push(WISPI_AT(wispi_array, demux->free_lanes, process), number, 0, 0);
}
