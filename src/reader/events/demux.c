#include "reader/events/demux.h"

/* In the heap, an item is a shuttle, or this plus a process. */
#define WISPI_PROCESS_ITEM (UINT64_C(1) << 32)

WISPI_PRIVATE bool wispi_next_woven_chunk(const wispi_trace *trace, wispi_shuttle *shuttle)
{
    while (shuttle->next_chunk < shuttle->end_chunk) {
        wispi_chunk *chunk = wispi_chunk_at(trace, shuttle->next_chunk++);
        bool is_loaded =
            chunk->holds_woven && wispi_load_chunk(trace, chunk, &shuttle->buffer, &shuttle->rest);
        /* Only a chunk before this one can have put the thread on a fiber. */
        if (shuttle->strand && (!is_loaded || chunk[-1].sequence + 1 != chunk->sequence)) {
            shuttle->follows_loss = true;
            shuttle->lost_since = shuttle->time;
        }
        if (!is_loaded)
            continue;
        shuttle->line = wispi_line_at(wispi_source_of(trace, chunk->process), chunk->start);
        shuttle->tick = chunk->start.tick;
        shuttle->time = chunk->time;
        shuttle->ceiling =
            shuttle->next_chunk < shuttle->end_chunk ? chunk[1].time : WISPI_END_OF_TIME;
        return true;
    }
    wispi_array_free(&shuttle->buffer);
    return false;
}

/* A chunk that is not on a fiber begins as if with a switch to the thread's own stack. */
WISPI_PRIVATE bool wispi_is_for_weave(const wispi_trace *trace, wispi_shuttle *shuttle,
                                      bool is_first)
{
    wispi_raw_event *event = &shuttle->next;
    wispi_bytes rest = shuttle->rest;
    wispi_raw_event after;
    if (event->kind == WISPI_DEPTH && is_first) {
        while (wispi_take_event(&rest, &after) && after.kind == WISPI_OPEN_SPAN)
            shuttle->rest = rest;
        event->kind = WISPI_FIBER;
        event->site = 0;
        return rest.at == shuttle->rest.at || after.kind != WISPI_ON_FIBER;
    }
    if (event->kind == WISPI_CLOCK) {
        wispi_pair pair;
        pair.tick = shuttle->tick = wispi_take_integer(&event->values);
        pair.ns = wispi_take_integer(&event->values);
        shuttle->line = wispi_line_at(wispi_source_of(trace, shuttle->process), pair);
        return false;
    }
    return wispi_is_woven(event->kind) ||
           (shuttle->strand && !wispi_stays_with_thread(event->kind));
}

WISPI_PRIVATE bool wispi_move_shuttle(const wispi_trace *trace, wispi_shuttle *shuttle)
{
    bool is_first = false;
    for (;;) {
        if (!wispi_take_event(&shuttle->rest, &shuttle->next)) {
            if (!wispi_next_woven_chunk(trace, shuttle))
                return false;
            is_first = true;
            continue;
        }
        shuttle->tick += shuttle->next.delta;
        if (wispi_is_for_weave(trace, shuttle, is_first))
            break;
        is_first = false;
    }
    shuttle->time = wispi_time_on(&shuttle->line, shuttle->tick, shuttle->time, shuttle->ceiling);
    return true;
}

WISPI_PRIVATE void wispi_add_shuttle(wispi_weave *weave, const wispi_track_info *track)
{
    const wispi_trace *trace = weave->walk.trace;
    size_t first = track->first_chunk, end = first + track->chunk_count;
    wispi_shuttle *shuttle;
    while (first < end && !wispi_chunk_at(trace, first)->holds_woven)
        first++;
    if (first == end)
        return;
    shuttle = WISPI_PUSH(wispi_shuttle, weave->shuttles);
    shuttle->process = track->process;
    shuttle->next_chunk = first;
    shuttle->end_chunk = end;
    /* Its chunk is not read until this event, which does nothing, has had its turn. */
    shuttle->next.kind = WISPI_FIBER;
    wispi_heap_push(&weave->heap, (uint64_t)wispi_chunk_at(trace, first)->time, 0,
                    weave->shuttles.count - 1);
}

WISPI_INTERNAL void wispi_weave_begin(wispi_weave *weave, const wispi_trace *trace,
                                      wispi_range range)
{
    size_t i, j;
    memset(weave, 0, sizeof *weave);
    weave->walk.trace = trace;
    weave->walk.range = range;
    weave->walk.ceiling = WISPI_END_OF_TIME;
    if (!trace->fiber_numbers.count)
        return;
    for (i = 0; i < trace->tracks.count; i++)
        wispi_add_shuttle(weave, wispi_track_at(trace, i));
    wispi_extend(&weave->free_lanes, sizeof(wispi_array), trace->processes.count);
    for (i = 0; i < trace->processes.count; i++) {
        const wispi_process_info *process = wispi_process_at(trace, i);
        for (j = 0; j < process->end_count; j++)
            wispi_heap_push(
                &weave->heap,
                (uint64_t)WISPI_AT(wispi_process_end, trace->process_ends, process->first_end + j)
                    ->time,
                UINT64_MAX, WISPI_PROCESS_ITEM + i);
        wispi_heap_push(&weave->heap, (uint64_t)process->last_time, UINT64_MAX,
                        WISPI_PROCESS_ITEM + i);
        wispi_heap_push(&weave->heap, INT64_MAX, UINT64_MAX, WISPI_PROCESS_ITEM + i);
    }
}

/* How much of a fiber's stack the listing confirms. Spans may have changed in a lost chunk. */
WISPI_PRIVATE uint32_t wispi_agreed_level(wispi_weave *weave, uint32_t strand)
{
    const wispi_listing *listing = &weave->listing;
    uint32_t unlisted = listing->level - listing->count, agreed = listing->level;
    const wispi_span *span;
    wispi_load_strand(weave, strand);
    for (span = wispi_top(&weave->walk); span->level != UINT32_MAX && span->level > unlisted;
         span--) {
        const wispi_listed_span *listed;
        if (span->level > listing->level || span->flags & WISPI_SPAN_SUSPENSION)
            continue;
        listed = listing->spans + (span->level - unlisted - 1);
        if (span->site != listed->site || span->start_tick != listed->start_tick)
            agreed = span->level - 1;
    }
    return agreed;
}

/* What the thread's fiber did in a lost chunk is not known to be its open span's own. */
WISPI_PRIVATE void wispi_follow_loss(wispi_weave *weave, wispi_shuttle *shuttle)
{
    wispi_walk *walk = &weave->walk;
    shuttle->follows_loss = false;
    if (wispi_strand_at(weave, shuttle->strand)->runner != weave->current)
        return;
    wispi_load_strand(weave, shuttle->strand);
    wispi_add_unseen(wispi_top(walk), wispi_within(walk->range, shuttle->lost_since, walk->now));
}

WISPI_PRIVATE void wispi_follow_switch(wispi_weave *weave, wispi_shuttle *shuttle)
{
    wispi_raw_event *event = &shuttle->next;
    uint32_t number = wispi_fiber_strand(weave, shuttle->process, event->site);
    uint64_t level = wispi_take_integer(&event->values);
    wispi_strand *left = shuttle->strand && shuttle->strand != number
                             ? wispi_strand_at(weave, shuttle->strand)
                             : NULL;
    if (left && left->runner == weave->current) {
        left->runner = 0;
        wispi_add_chore(weave, shuttle->strand, left->has_ended ? WISPI_CLOSE : WISPI_SUSPEND, 0,
                        WISPI_SPAN_UNWOUND);
    }
    /* At a new chunk, a thread may still name a fiber that another has taken over. */
    if (number && (event->kind == WISPI_FIBER || number != shuttle->strand))
        wispi_strand_at(weave, number)->runner = weave->current;
    shuttle->strand = number;
    if (!number || wispi_strand_at(weave, number)->runner != weave->current)
        return;
    if (event->kind == WISPI_FIBER) {
        wispi_add_chore(weave, number, WISPI_CLOSE,
                        (uint32_t)WISPI_MIN(level, (uint64_t)WISP_MAX_DEPTH), WISPI_SPAN_CUT);
    } else if (wispi_take_spans(weave->walk.trace, shuttle->process, shuttle->tick, &shuttle->rest,
                                &weave->listing)) {
        wispi_add_chore(weave, number, WISPI_CLOSE, wispi_agreed_level(weave, number),
                        WISPI_SPAN_CUT);
        wispi_add_chore(weave, number, WISPI_RECOVER, 0, 0);
    }
}

WISPI_PRIVATE void wispi_follow_fiber_end(wispi_weave *weave, const wispi_shuttle *shuttle)
{
    uint32_t number = wispi_fiber_strand(weave, shuttle->process, shuttle->next.site);
    if (number)
        wispi_strand_at(weave, number)->has_ended = true;
    if (number && !wispi_strand_at(weave, number)->runner)
        wispi_add_chore(weave, number, WISPI_CLOSE, 0, WISPI_SPAN_UNWOUND);
}

/* An end or argument that matches nothing belongs to a span that was skipped. */
WISPI_PRIVATE bool wispi_follow_async(wispi_weave *weave, uint32_t process, wispi_raw_event raw,
                                      wispi_event *event)
{
    const wispi_trace *trace = weave->walk.trace;
    const wispi_site_info *site =
        wispi_site_at(trace, wispi_map_get(&trace->site_numbers, wispi_key(process, raw.site)));
    uint64_t key = wispi_take_integer(&raw.values) +
                   wispi_key(process, site->category) * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t lane = raw.kind == WISPI_ASYNC_BEGIN ? wispi_take_lane(weave, process, key)
                                                  : wispi_map_get(&weave->open_async, key);
    if (!lane)
        return false;
    wispi_load_strand(weave, lane);
    if (raw.kind == WISPI_ASYNC_END) {
        wispi_free_lane(weave, lane);
        raw.values.at = raw.values.end;
    }
    raw.kind = raw.kind == WISPI_ASYNC_BEGIN ? WISPI_BEGIN
               : raw.kind == WISPI_ASYNC_END ? WISPI_END
                                             : WISPI_ARG;
    return wispi_read_event(&weave->walk, raw, event);
}

WISPI_PRIVATE bool wispi_follow_event(wispi_weave *weave, wispi_event *event)
{
    wispi_shuttle *shuttle = WISPI_AT(wispi_shuttle, weave->shuttles, weave->current - 1);
    wispi_raw_event raw = shuttle->next;
    raw.delta = 0;
    weave->walk.tick = shuttle->tick;
    weave->walk.line = shuttle->line;
    weave->walk.ceiling = weave->walk.now;
    if (shuttle->follows_loss)
        wispi_follow_loss(weave, shuttle);
    if (raw.kind == WISPI_FIBER || raw.kind == WISPI_ON_FIBER)
        wispi_follow_switch(weave, shuttle);
    else if (raw.kind == WISPI_FIBER_END)
        wispi_follow_fiber_end(weave, shuttle);
    else if (raw.kind >= WISPI_ASYNC_BEGIN && raw.kind <= WISPI_ASYNC_ARG)
        return wispi_follow_async(weave, shuttle->process, raw, event);
    if (wispi_is_woven(raw.kind) || !shuttle->strand ||
        wispi_strand_at(weave, shuttle->strand)->runner != weave->current)
        return false;
    wispi_load_strand(weave, shuttle->strand);
    return wispi_read_event(&weave->walk, raw, event);
}

WISPI_PRIVATE void wispi_sweep_strand(wispi_weave *weave)
{
    uint32_t *first = wispi_map_at(&weave->first_listed, weave->sweeping - 1), number = *first;
    wispi_strand *strand = number ? wispi_strand_at(weave, number) : NULL;
    if (!strand) {
        weave->sweeping = 0;
        return;
    }
    *first = strand->next;
    strand->is_listed = false;
    if (!wispi_track_at(weave->walk.trace, strand->track)->is_fiber)
        wispi_free_lane(weave, number);
    wispi_add_chore(weave, number, WISPI_CLOSE, 0, WISPI_SPAN_OPEN | WISPI_SPAN_STOPPED);
}

/* Sets the time and whose turn it is, or returns false. */
WISPI_PRIVATE bool wispi_choose_next(wispi_weave *weave, int64_t until)
{
    const wispi_ranked *top = wispi_heap_top(&weave->heap);
    wispi_shuttle *last =
        weave->current ? WISPI_AT(wispi_shuttle, weave->shuttles, weave->current - 1) : NULL;
    wispi_ranked next;
    if (last && wispi_move_shuttle(weave->walk.trace, last)) {
        if (last->time <= until && top && (uint64_t)last->time < top->rank) {
            weave->walk.now = WISPI_MAX(weave->walk.now, last->time);
            return true;
        }
        wispi_heap_push(&weave->heap, (uint64_t)last->time, last->tick, weave->current - 1);
        top = wispi_heap_top(&weave->heap);
    }
    weave->current = 0;
    if (!top || top->rank > (uint64_t)until)
        return false;
    next = wispi_heap_pop(&weave->heap);
    if (next.rank <= (uint64_t)WISPI_END_OF_TIME)
        weave->walk.now = WISPI_MAX(weave->walk.now, (int64_t)next.rank);
    *(next.item >= WISPI_PROCESS_ITEM ? &weave->sweeping : &weave->current) =
        (uint32_t)next.item + 1;
    return true;
}

WISPI_INTERNAL bool wispi_weave_next(wispi_weave *weave, int64_t until, wispi_event *event)
{
    for (;;) {
        const wispi_strand *strand;
        if (!(weave->walk.carrying && wispi_step_carrying(&weave->walk, event)) &&
            !wispi_do_chores(weave, event)) {
            if (weave->sweeping) {
                wispi_sweep_strand(weave);
                continue;
            }
            if (!wispi_choose_next(weave, until))
                return false;
            if (!weave->current || !wispi_follow_event(weave, event))
                continue;
        }
        strand = wispi_strand_at(weave, weave->loaded);
        event->track = strand->track;
        event->lane = strand->lane;
        if (!wispi_track_at(weave->walk.trace, strand->track)->hidden)
            return true;
    }
}

WISPI_PRIVATE void wispi_free_strands(wispi_array *strands)
{
    size_t i;
    for (i = 0; i < strands->count; i++) {
        wispi_array_free(&WISPI_AT(wispi_strand, *strands, i)->stack);
        wispi_array_free(&WISPI_AT(wispi_strand, *strands, i)->details);
    }
    wispi_array_free(strands);
}

WISPI_INTERNAL void wispi_weave_free(wispi_weave *weave)
{
    size_t i;
    for (i = 0; i < weave->shuttles.count; i++)
        wispi_array_free(&WISPI_AT(wispi_shuttle, weave->shuttles, i)->buffer);
    for (i = 0; i < weave->free_lanes.count; i++)
        wispi_array_free(WISPI_AT(wispi_array, weave->free_lanes, i));
    wispi_free_strands(&weave->strands);
    wispi_free_strands(&weave->spares);
    wispi_walk_free(&weave->walk);
    wispi_array_free(&weave->shuttles);
    wispi_array_free(&weave->heap);
    wispi_array_free(&weave->free_lanes);
    wispi_map_free(&weave->fiber_strands);
    wispi_map_free(&weave->open_async);
    wispi_map_free(&weave->lane_counts);
    wispi_map_free(&weave->first_listed);
}
