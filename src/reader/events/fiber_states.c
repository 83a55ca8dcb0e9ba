/* The stacks of fibers and async spans, and the ends and begins that keep them true. */
#include "reader/events/demux.h"

WISPI_PRIVATE void wispi_unload_strand(wispi_weave *weave)
{
    static const wispi_array none = {NULL, 0, 0};
    wispi_walk *walk = &weave->walk;
    wispi_strand *strand = wispi_strand_at(weave, weave->loaded);
    wispi_strand *keeper = walk->stack.count > 1 ? strand : WISPI_PUSH(wispi_strand, weave->spares);
    keeper->stack = walk->stack;
    keeper->details = walk->details;
    strand->level = walk->level;
    walk->stack = walk->details = none;
    weave->loaded = 0;
}

WISPI_INTERNAL void wispi_load_strand(wispi_weave *weave, uint32_t number)
{
    static const wispi_array none = {NULL, 0, 0};
    wispi_walk *walk = &weave->walk;
    wispi_strand *strand = wispi_strand_at(weave, number), *keeper = strand;
    uint32_t process;
    if (weave->loaded == number && strand->is_listed)
        return;
    if (weave->loaded)
        wispi_unload_strand(weave);
    if (!strand->stack.count && weave->spares.count)
        keeper = WISPI_AT(wispi_strand, weave->spares, --weave->spares.count);
    walk->stack = keeper->stack;
    walk->details = keeper->details;
    keeper->stack = keeper->details = none;
    if (walk->stack.count <= 1) {
        walk->stack.count = walk->details.count = 0;
        WISPI_PUSH(wispi_span, walk->stack)->level = UINT32_MAX;
        wispi_reserve(&walk->details, 1);
    }
    process = wispi_track_at(walk->trace, strand->track)->process;
    walk->level = strand->level;
    walk->site_key = wispi_key(process, 0);
    walk->event_ns = wispi_process_at(walk->trace, process)->event_ns;
    weave->loaded = number;
    if (!strand->is_listed && weave->sweeping != process + 1) {
        uint32_t *first = wispi_map_at(&weave->first_listed, process);
        strand->next = *first;
        strand->is_listed = true;
        *first = number;
    }
}

WISPI_INTERNAL void wispi_add_chore(wispi_weave *weave, uint32_t strand, uint32_t kind,
                                    uint32_t level, uint32_t flags)
{
    wispi_chore chore = {strand, kind, level, flags};
    weave->chores[weave->chore_count++] = chore;
}

WISPI_PRIVATE void wispi_open_made_up(wispi_walk *walk, uint32_t site, wispi_event *event)
{
    wispi_reserve(&walk->stack, (walk->stack.count + 1) * sizeof(wispi_span));
    wispi_open_span(walk, site, event);
    event->span->overhead = 0;
}

/* Events must stay in time order, so such a span is shown from here, with the rest as earlier. */
WISPI_PRIVATE bool wispi_recover_span(wispi_weave *weave, wispi_event *event)
{
    const wispi_listing *listing = &weave->listing;
    wispi_walk *walk = &weave->walk;
    uint32_t known = walk->stack.count > 1 ? wispi_top(walk)->level : 0;
    uint32_t unlisted = listing->level - listing->count;
    const wispi_listed_span *listed;
    walk->level = WISPI_MAX(known, unlisted);
    if (walk->level >= listing->level)
        return false;
    listed = listing->spans + (walk->level - unlisted);
    wispi_open_made_up(walk, listed->site, event);
    event->span->start_tick = listed->start_tick;
    event->span->flags = WISPI_SPAN_RECOVERED | wispi_flags_of_site(walk->trace, listed->site);
    event->span->earlier = wispi_within(
        walk->range, wispi_time_on(&walk->line, listed->start_tick, 0, walk->now), walk->now);
    return true;
}

/* Returns false when the chore is done. */
WISPI_PRIVATE bool wispi_step_chore(wispi_weave *weave, const wispi_chore *chore,
                                    wispi_event *event)
{
    wispi_strand *strand = wispi_strand_at(weave, chore->strand);
    wispi_walk *walk = &weave->walk;
    bool has_open = walk->stack.count > 1;
    if (chore->kind == WISPI_SUSPEND) {
        if (strand->is_suspended || !has_open)
            return false;
        strand->is_suspended = true;
        wispi_open_made_up(walk, walk->trace->suspended_site, event);
        event->span->flags = WISPI_SPAN_SUSPENSION;
        return true;
    }
    if (strand->is_suspended) {
        strand->is_suspended = false;
        wispi_close_span(walk, event);
        return true;
    }
    if (chore->kind == WISPI_RECOVER)
        return wispi_recover_span(weave, event);
    if (has_open && wispi_top(walk)->level > chore->level) {
        wispi_top(walk)->flags |= chore->flags;
        wispi_close_span(walk, event);
        return true;
    }
    walk->level = chore->level;
    return false;
}

WISPI_INTERNAL bool wispi_do_chores(wispi_weave *weave, wispi_event *event)
{
    for (; weave->next_chore < weave->chore_count; weave->next_chore++) {
        wispi_load_strand(weave, weave->chores[weave->next_chore].strand);
        if (wispi_step_chore(weave, weave->chores + weave->next_chore, event))
            return true;
    }
    weave->next_chore = weave->chore_count = 0;
    return false;
}

WISPI_INTERNAL uint32_t wispi_fiber_strand(wispi_weave *weave, uint32_t process, uint32_t number)
{
    uint32_t track =
        number ? wispi_map_get(&weave->walk.trace->fiber_numbers, wispi_key(process, number)) : 0;
    uint32_t *strand = track ? wispi_map_at(&weave->fiber_strands, track) : NULL;
    if (strand && !*strand) {
        WISPI_PUSH(wispi_strand, weave->strands)->track = track - 1;
        *strand = (uint32_t)weave->strands.count;
    }
    return strand ? *strand : 0;
}

WISPI_INTERNAL uint32_t wispi_take_lane(wispi_weave *weave, uint32_t process, uint64_t key)
{
    wispi_array *free_lanes = WISPI_AT(wispi_array, weave->free_lanes, process);
    uint32_t track = wispi_map_get(&weave->walk.trace->fiber_numbers, wispi_key(process, 0));
    uint32_t number, *latest;
    wispi_strand *lane;
    if (!track)
        return 0;
    if (free_lanes->count) {
        number = (uint32_t)wispi_heap_pop(free_lanes).rank;
    } else {
        lane = WISPI_PUSH(wispi_strand, weave->strands);
        lane->track = track - 1;
        lane->lane = (*wispi_map_at(&weave->lane_counts, process))++;
        number = (uint32_t)weave->strands.count;
    }
    lane = wispi_strand_at(weave, number);
    latest = wispi_map_at(&weave->open_async, key);
    lane->key = key;
    lane->earlier = *latest;
    lane->has_ended = false;
    return *latest = number;
}

/* Unless the process has ended, it is the latest with its key. */
WISPI_INTERNAL void wispi_free_lane(wispi_weave *weave, uint32_t number)
{
    wispi_strand *lane = wispi_strand_at(weave, number);
    uint32_t process = wispi_track_at(weave->walk.trace, lane->track)->process;
    if (lane->has_ended)
        return;
    lane->has_ended = true;
    if (lane->earlier && !weave->sweeping)
        *wispi_map_at(&weave->open_async, lane->key) = lane->earlier;
    else
        wispi_map_remove(&weave->open_async, lane->key);
    wispi_heap_push(WISPI_AT(wispi_array, weave->free_lanes, process), number, 0, 0);
}
