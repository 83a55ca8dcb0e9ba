#include "reader/events/demux.h"

/* In the heap, an item is a thread cursor, or this plus a process. */
#define WISPI_PROCESS_ITEM (UINT64_C(1) << 32)

WISPI_PRIVATE bool wispi_next_fibers_chunk(const wispi_trace *trace, wispi_thread_cursor *thread)
{
    while (thread->next_chunk < thread->end_chunk) {
        wispi_chunk *chunk = wispi_chunk_at(trace, thread->next_chunk++);
        bool is_loaded = chunk->holds_fibers &&
                         wispi_load_into_cursor(&thread->chunk, trace, chunk, &thread->buffer);
        /* Only a chunk before this one can have put the thread on a fiber. */
        if (thread->fiber_state && (!is_loaded || thread->sequence + 1 != chunk->sequence)) {
            thread->follows_loss = true;
            thread->lost_since = thread->time;
        }
        if (!is_loaded)
            continue;
        thread->sequence = chunk->sequence;
        thread->time = chunk->time;
        thread->ceiling =
            thread->next_chunk < thread->end_chunk ? chunk[1].time : WISPI_END_OF_TIME;
        return true;
    }
    wispi_array_free(&thread->buffer);
    return false;
}

/* A chunk that is not on a fiber begins as if with a switch to the thread's own stack. */
WISPI_PRIVATE bool wispi_is_for_demux(wispi_thread_cursor *thread, bool is_first)
{
    wispi_raw_event *event = &thread->chunk.event;
    wispi_bytes rest = thread->chunk.rest;
    wispi_raw_event after;
    if (event->kind == WISPI_DEPTH && is_first) {
        while (wispi_take_event(&rest, &after) && after.kind == WISPI_OPEN_SPAN)
            thread->chunk.rest = rest;
        event->kind = WISPI_FIBER;
        event->site = 0;
        return rest.at == thread->chunk.rest.at || after.kind != WISPI_ON_FIBER;
    }
    return wispi_is_fiber_event(event->kind) ||
           (thread->fiber_state && event->kind != WISPI_CLOCK &&
            !wispi_stays_with_thread(event->kind));
}

WISPI_PRIVATE bool wispi_move_thread_cursor(const wispi_trace *trace, wispi_thread_cursor *thread)
{
    bool is_first = false;
    for (;;) {
        if (!wispi_step_chunk(&thread->chunk)) {
            if (!wispi_next_fibers_chunk(trace, thread))
                return false;
            is_first = true;
            continue;
        }
        if (wispi_is_for_demux(thread, is_first))
            break;
        is_first = false;
    }
    thread->time = wispi_chunk_time(&thread->chunk, thread->time, thread->ceiling);
    return true;
}

WISPI_INTERNAL void wispi_queue_thread_cursor(wispi_demux *demux, size_t index, int64_t time)
{
    /* The demux passes over a name, so this event only holds the cursor's place. */
    WISPI_AT(wispi_thread_cursor, demux->thread_cursors, index)->chunk.event.kind =
        WISPI_FIBER_NAME;
    wispi_heap_push(&demux->heap, (uint64_t)time, 0, index);
}

WISPI_INTERNAL void wispi_queue_sweep(wispi_demux *demux, uint32_t process, int64_t time)
{
    wispi_heap_push(&demux->heap, (uint64_t)time, UINT64_MAX, WISPI_PROCESS_ITEM + process);
}

WISPI_PRIVATE void wispi_add_thread_cursor(wispi_demux *demux, uint32_t number)
{
    const wispi_trace *trace = demux->walk.trace;
    const wispi_track_info *track = wispi_track_at(trace, number);
    size_t first = track->first_chunk, end = first + track->chunk_count;
    wispi_thread_cursor *thread;
    while (first < end && !wispi_chunk_at(trace, first)->holds_fibers)
        first++;
    if (first == end)
        return;
    thread = WISPI_PUSH(wispi_thread_cursor, demux->thread_cursors);
    thread->process = track->process;
    thread->track = number;
    thread->next_chunk = first;
    thread->end_chunk = end;
    wispi_queue_thread_cursor(demux, demux->thread_cursors.count - 1,
                              wispi_chunk_at(trace, first)->time);
}

WISPI_INTERNAL void wispi_demux_begin(wispi_demux *demux, const wispi_trace *trace,
                                      wispi_range range)
{
    const wispi_process_end *ends = (const wispi_process_end *)trace->process_ends.items;
    uint32_t i, j;
    memset(demux, 0, sizeof *demux);
    demux->walk.trace = trace;
    demux->walk.range = range;
    if (!trace->fiber_numbers.count)
        return;
    for (i = 0; i < trace->tracks.count; i++)
        wispi_add_thread_cursor(demux, i);
    for (i = 0; i < trace->processes.count; i++) {
        const wispi_process_info *process = wispi_process_at(trace, i);
        for (j = 0; j < process->end_count; j++)
            wispi_queue_sweep(demux, i, ends[process->first_end + j].time);
        wispi_queue_sweep(demux, i, process->last_time);
        wispi_queue_sweep(demux, i, INT64_MAX);
    }
}

/* How much of a fiber's stack the checkpoint confirms. Spans may have changed in a lost chunk. */
WISPI_PRIVATE uint32_t wispi_agreed_level(wispi_demux *demux, uint32_t fiber_state)
{
    const wispi_checkpoint *checkpoint = &demux->checkpoint;
    uint32_t unlisted = checkpoint->level - checkpoint->count, agreed = checkpoint->level;
    const wispi_span *span;
    wispi_load_fiber_state(demux, fiber_state);
    for (span = wispi_top(&demux->walk); span->level != UINT32_MAX && span->level > unlisted;
         span--) {
        const wispi_listed_span *listed;
        if (span->level > checkpoint->level || span->flags & WISPI_SPAN_SUSPENSION)
            continue;
        listed = checkpoint->spans + (span->level - unlisted - 1);
        if (span->site != listed->site || span->start_tick != listed->start_tick)
            agreed = span->level - 1;
    }
    return agreed;
}

/* What the thread's fiber did in a lost chunk is not known to be its open span's own. */
WISPI_PRIVATE void wispi_follow_loss(wispi_demux *demux, wispi_thread_cursor *thread)
{
    wispi_walk *walk = &demux->walk;
    thread->follows_loss = false;
    if (wispi_fiber_state_at(demux, thread->fiber_state)->runner != demux->current)
        return;
    wispi_load_fiber_state(demux, thread->fiber_state);
    wispi_add_unseen(wispi_top(walk), wispi_within(walk->range, thread->lost_since, walk->now));
}

WISPI_PRIVATE void wispi_leave_fiber_state(wispi_demux *demux, uint32_t number)
{
    wispi_fiber_state *left = wispi_fiber_state_at(demux, number);
    if (left->runner == demux->current) {
        left->runner = 0;
        wispi_add_pending_op(demux, number, left->has_ended ? WISPI_CLOSE : WISPI_SUSPEND, 0,
                             WISPI_SPAN_UNWOUND);
    }
    if (!--left->threads && left->has_ended)
        wispi_add_pending_op(demux, number, WISPI_RETIRE, 0, 0);
}

WISPI_PRIVATE void wispi_follow_switch(wispi_demux *demux, wispi_thread_cursor *thread)
{
    wispi_raw_event *event = &thread->chunk.event;
    uint32_t number = wispi_state_of_fiber(demux, thread->process, event->site);
    uint64_t level = wispi_take_integer(&event->values);
    bool is_other = number != thread->fiber_state;
    if (is_other && thread->fiber_state)
        wispi_leave_fiber_state(demux, thread->fiber_state);
    /* At a new chunk, a thread may still name a fiber that another has taken over. */
    if (number && (event->kind == WISPI_FIBER || is_other)) {
        wispi_fiber_state_at(demux, number)->runner = demux->current;
        wispi_fiber_state_at(demux, number)->threads += is_other;
    }
    thread->fiber_state = number;
    if (!number || wispi_fiber_state_at(demux, number)->runner != demux->current)
        return;
    if (event->kind == WISPI_FIBER) {
        wispi_add_pending_op(demux, number, WISPI_CLOSE,
                             (uint32_t)WISPI_MIN(level, (uint64_t)WISP_MAX_DEPTH), WISPI_SPAN_CUT);
    } else if (wispi_take_spans(demux->walk.trace, thread->process, thread->chunk.tick,
                                &thread->chunk.rest, &demux->checkpoint)) {
        wispi_add_pending_op(demux, number, WISPI_CLOSE, wispi_agreed_level(demux, number),
                             WISPI_SPAN_CUT);
        wispi_add_pending_op(demux, number, WISPI_RECOVER, 0, 0);
    }
}

WISPI_PRIVATE void wispi_follow_fiber_end(wispi_demux *demux, const wispi_thread_cursor *thread)
{
    uint32_t number = wispi_state_of_fiber(demux, thread->process, thread->chunk.event.site);
    wispi_fiber_state *ended;
    if (!number)
        return;
    ended = wispi_fiber_state_at(demux, number);
    ended->has_ended = true;
    if (!ended->runner)
        wispi_add_pending_op(demux, number, WISPI_CLOSE, 0, WISPI_SPAN_UNWOUND);
    if (!ended->threads)
        wispi_add_pending_op(demux, number, WISPI_RETIRE, 0, 0);
}

/* An end or argument that matches nothing belongs to a span that was skipped. */
WISPI_PRIVATE bool wispi_follow_async(wispi_demux *demux, uint32_t process, wispi_raw_event raw,
                                      wispi_event *event)
{
    const wispi_trace *trace = demux->walk.trace;
    const wispi_site_info *site =
        wispi_site_at(trace, wispi_map_get(&trace->site_numbers, wispi_key(process, raw.site)));
    uint64_t key = wispi_take_integer(&raw.values) +
                   wispi_key(process, site->category) * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t lane = raw.kind == WISPI_ASYNC_BEGIN ? wispi_take_lane(demux, process, key)
                                                  : wispi_map_get(&demux->open_async, key);
    if (!lane)
        return false;
    wispi_load_fiber_state(demux, lane);
    if (raw.kind == WISPI_ASYNC_END) {
        wispi_free_lane(demux, lane);
        raw.values.at = raw.values.end;
    }
    raw.kind = raw.kind == WISPI_ASYNC_BEGIN ? WISPI_BEGIN
               : raw.kind == WISPI_ASYNC_END ? WISPI_END
                                             : WISPI_ARG;
    return wispi_read_event(&demux->walk, raw, event);
}

WISPI_PRIVATE bool wispi_follow_event(wispi_demux *demux, wispi_event *event)
{
    wispi_thread_cursor *thread =
        WISPI_AT(wispi_thread_cursor, demux->thread_cursors, demux->current - 1);
    wispi_raw_event raw = thread->chunk.event;
    raw.delta = 0;
    demux->walk.tick = thread->chunk.tick;
    demux->walk.line = thread->chunk.line;
    demux->walk.ceiling = demux->walk.now;
    if (thread->follows_loss)
        wispi_follow_loss(demux, thread);
    if (raw.kind == WISPI_FIBER || raw.kind == WISPI_ON_FIBER)
        wispi_follow_switch(demux, thread);
    else if (raw.kind == WISPI_FIBER_END)
        wispi_follow_fiber_end(demux, thread);
    else if (raw.kind >= WISPI_ASYNC_BEGIN && raw.kind <= WISPI_ASYNC_ARG)
        return wispi_follow_async(demux, thread->process, raw, event);
    if (wispi_is_fiber_event(raw.kind) || !thread->fiber_state ||
        wispi_fiber_state_at(demux, thread->fiber_state)->runner != demux->current)
        return false;
    wispi_load_fiber_state(demux, thread->fiber_state);
    return wispi_read_event(&demux->walk, raw, event);
}

WISPI_PRIVATE void wispi_sweep_fiber_state(wispi_demux *demux)
{
    uint32_t number = wispi_map_get(&demux->first_listed, demux->sweeping - 1);
    if (!number) {
        demux->sweeping = 0;
        return;
    }
    wispi_unlist_fiber_state(demux, number);
    if (!wispi_track_at(demux->walk.trace, wispi_fiber_state_at(demux, number)->track)->is_fiber)
        wispi_free_lane(demux, number);
    wispi_add_pending_op(demux, number, WISPI_CLOSE, 0, WISPI_SPAN_OPEN | WISPI_SPAN_STOPPED);
}

/* Threads whose sync points disagree can seem to run a fiber in the wrong order, but their ticks
 * tell the truth. Returns the time of an event in this part of the heap that has an earlier tick
 * than the thread's, or -1. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the heap. */
WISPI_PRIVATE int64_t wispi_find_overtaken(const wispi_demux *demux,
                                           const wispi_thread_cursor *thread, size_t at)
{
    enum { doubt_ns = 10000 };
    const wispi_ranked *entry =
        at < demux->heap.count ? WISPI_AT(wispi_ranked, demux->heap, at) : NULL;
    int64_t found;
    if (!entry || entry->rank > (uint64_t)thread->time + doubt_ns)
        return -1;
    if (entry->item < WISPI_PROCESS_ITEM && entry->tie < thread->chunk.tick &&
        (double)(thread->chunk.tick - entry->tie) * thread->chunk.line.rate < (double)doubt_ns &&
        WISPI_AT(wispi_thread_cursor, demux->thread_cursors, entry->item)->process ==
            thread->process)
        return (int64_t)entry->rank;
    found = wispi_find_overtaken(demux, thread, 2 * at + 1);
    return found < 0 ? wispi_find_overtaken(demux, thread, 2 * at + 2) : found;
}

/* Puts the current thread back in the heap, if its event must wait for another's. */
WISPI_PRIVATE bool wispi_give_way(wispi_demux *demux)
{
    wispi_thread_cursor *thread =
        WISPI_AT(wispi_thread_cursor, demux->thread_cursors, demux->current - 1);
    uint32_t kind = thread->chunk.event.kind;
    int64_t time = kind != WISPI_FIBER_NAME && wispi_is_fiber_event(kind) &&
                           wispi_source_of(demux->walk.trace, thread->process)->pieces.count > 1
                       ? wispi_find_overtaken(demux, thread, 0)
                       : -1;
    if (time < 0)
        return false;
    wispi_heap_push(&demux->heap, (uint64_t)time, thread->chunk.tick, demux->current - 1);
    demux->current = 0;
    return true;
}

/* Sets the time and whose turn it is, or returns false. */
WISPI_PRIVATE bool wispi_choose_next(wispi_demux *demux, int64_t until)
{
    const wispi_ranked *top = wispi_heap_top(&demux->heap);
    wispi_thread_cursor *last =
        demux->current ? WISPI_AT(wispi_thread_cursor, demux->thread_cursors, demux->current - 1)
                       : NULL;
    wispi_ranked next;
    if (last && wispi_move_thread_cursor(demux->walk.trace, last)) {
        if (last->time <= until && top && (uint64_t)last->time < top->rank) {
            demux->walk.now = WISPI_MAX(demux->walk.now, last->time);
            return true;
        }
        wispi_heap_push(&demux->heap, (uint64_t)last->time, last->chunk.tick, demux->current - 1);
        top = wispi_heap_top(&demux->heap);
    }
    demux->current = 0;
    if (!top || top->rank > (uint64_t)until)
        return false;
    next = wispi_heap_pop(&demux->heap);
    if (next.rank <= (uint64_t)WISPI_END_OF_TIME)
        demux->walk.now = WISPI_MAX(demux->walk.now, (int64_t)next.rank);
    *(next.item >= WISPI_PROCESS_ITEM ? &demux->sweeping : &demux->current) =
        (uint32_t)next.item + 1;
    return true;
}

WISPI_INTERNAL bool wispi_demux_next(wispi_demux *demux, int64_t until, wispi_event *event)
{
    for (;;) {
        wispi_fiber_state *fiber_state;
        if (!(demux->walk.carrying && wispi_step_carrying(&demux->walk, event)) &&
            !wispi_do_pending_ops(demux, event)) {
            if (demux->sweeping) {
                wispi_sweep_fiber_state(demux);
                continue;
            }
            if (!wispi_choose_next(demux, until))
                return false;
            if (!demux->current || wispi_give_way(demux) || !wispi_follow_event(demux, event))
                continue;
        }
        fiber_state = wispi_fiber_state_at(demux, demux->loaded);
        event->track = fiber_state->track;
        event->lane = fiber_state->lane;
        fiber_state->time = event->time;
        return true;
    }
}

WISPI_PRIVATE void wispi_free_fiber_states(wispi_array *fiber_states)
{
    size_t i;
    for (i = 0; i < fiber_states->count; i++) {
        wispi_array_free(&WISPI_AT(wispi_fiber_state, *fiber_states, i)->stack);
        wispi_array_free(&WISPI_AT(wispi_fiber_state, *fiber_states, i)->details);
    }
    wispi_array_free(fiber_states);
}

WISPI_INTERNAL void wispi_demux_free(wispi_demux *demux)
{
    size_t i;
    for (i = 0; i < demux->thread_cursors.count; i++)
        wispi_array_free(&WISPI_AT(wispi_thread_cursor, demux->thread_cursors, i)->buffer);
    for (i = 0; i < demux->free_lanes.count; i++)
        wispi_array_free(WISPI_AT(wispi_array, demux->free_lanes, i));
    wispi_free_fiber_states(&demux->fiber_states);
    wispi_free_fiber_states(&demux->spares);
    wispi_walk_free(&demux->walk);
    wispi_array_free(&demux->thread_cursors);
    wispi_array_free(&demux->heap);
    wispi_array_free(&demux->free_lanes);
    wispi_map_free(&demux->fibers);
    wispi_map_free(&demux->open_async);
    wispi_map_free(&demux->lane_counts);
    wispi_map_free(&demux->first_listed);
}
