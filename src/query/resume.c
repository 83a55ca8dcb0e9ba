#include "query/resume.h"

static uint32_t offset_of(const wispi_chunk_cursor *cursor, const wispi_chunk *chunk)
{
    return chunk->size - (uint32_t)(cursor->rest.end - cursor->rest.at);
}

static uint32_t read_size(const wispi_chunk *chunk, const live_thread *thread)
{
    return chunk->sequence == thread->read.sequence ? thread->read.offset : 0;
}

uint32_t unread_size(const wispi_chunk *chunk, const live_thread *thread)
{
    return chunk->size - WISPI_MIN(read_size(chunk, thread), chunk->size);
}

wispi_chunk_cursor open_unread(const wispi_trace *trace, wispi_chunk *chunk,
                               const live_thread *thread, wispi_array *buffer)
{
    wispi_chunk_cursor cursor;
    wispi_load_into_cursor(&cursor, trace, chunk, buffer);
    while (offset_of(&cursor, chunk) < read_size(chunk, thread) && wispi_step_chunk(&cursor))
        continue;
    return cursor;
}

static wispi_chunk *chunk_of(const wispi_trace *trace, const wispi_track_info *track, size_t index)
{
    return wispi_chunk_at(trace, track->first_chunk + index);
}

/* Returns the latest time that an event of a track's chunk can have. */
static int64_t ceiling_of(const wispi_trace *trace, const wispi_track_info *track, size_t index)
{
    return index + 1 < track->chunk_count ? chunk_of(trace, track, index + 1)->time
                                          : WISPI_END_OF_TIME;
}

/* Leaves out a chunk's last calls if they are young. --min-time takes back a short call's begin,
 * and then perhaps its caller's. */
static void trim_young_calls(const wispi_trace *trace, wispi_chunk *chunk,
                             const live_thread *thread, int64_t settled, wispi_array *buffer)
{
    wispi_chunk_cursor cursor = open_unread(trace, chunk, thread, buffer);
    uint32_t size = offset_of(&cursor, chunk), young = 0;
    while (wispi_step_chunk(&cursor)) {
        uint32_t kind = cursor.event.kind;
        uint32_t site =
            wispi_map_get(&trace->site_numbers, wispi_key(chunk->process, cursor.event.site));
        if (kind == WISPI_BEGIN && wispi_site_at(trace, site)->flags & WISPI_SITE_FUNCTION &&
            wispi_chunk_time(&cursor, 0, WISPI_END_OF_TIME) > settled) {
            young++;
        } else if (kind != WISPI_CLOCK && kind != WISPI_OVERHEAD) {
            size = offset_of(&cursor, chunk);
            young = 0;
        }
    }
    chunk->size = size;
    chunk->events -= WISPI_MIN(young, chunk->events);
}

void trim_track(wispi_trace *trace, wispi_track_info *track, const live_thread *thread,
                int64_t settled, wispi_array *buffer)
{
    while (track->chunk_count && chunk_of(trace, track, 0)->sequence < thread->read.sequence)
        track->first_chunk++, track->chunk_count--;
    for (; track->chunk_count && settled < WISPI_END_OF_TIME; track->chunk_count--) {
        wispi_chunk *last = chunk_of(trace, track, track->chunk_count - 1);
        if (last->nested && last->in_slot) /* It will be folded into the chunk before. */
            continue;
        if (last->is_open && settled < trace->end)
            trim_young_calls(trace, last, thread, settled, buffer);
        break;
    }
}

int64_t time_held(const wispi_trace *trace, const wispi_track_info *track,
                  const live_thread *thread, int64_t fallback, wispi_array *buffer)
{
    stream_place seen = thread->seen;
    bool was_held = seen.sequence != thread->read.sequence || seen.offset != thread->read.offset;
    if (track->chunk_count && chunk_of(trace, track, 0)->sequence > seen.sequence + !was_held)
        return fallback;
    for (size_t i = 0; was_held && i < track->chunk_count; i++) {
        wispi_chunk *chunk = chunk_of(trace, track, i);
        if (chunk->sequence < seen.sequence)
            continue;
        wispi_chunk_cursor cursor;
        int64_t time = chunk->time, ceiling = ceiling_of(trace, track, i);
        wispi_load_into_cursor(&cursor, trace, chunk, buffer);
        while (chunk->sequence == seen.sequence && offset_of(&cursor, chunk) < seen.offset &&
               wispi_step_chunk(&cursor))
            time = wispi_chunk_time(&cursor, time, ceiling);
        return time;
    }
    return -1;
}

/* Ends a chunk before its first unread event that is later than the horizon, if it has one. */
static bool cut_at(const wispi_trace *trace, wispi_chunk *chunk, live_thread *thread,
                   int64_t horizon, wispi_array *buffer)
{
    wispi_chunk_cursor cursor = open_unread(trace, chunk, thread, buffer);
    uint32_t size = offset_of(&cursor, chunk), later = 0;
    bool is_past = false;
    while (wispi_step_chunk(&cursor)) {
        is_past = is_past || wispi_chunk_time(&cursor, chunk->time, WISPI_END_OF_TIME) > horizon;
        size = is_past ? size : offset_of(&cursor, chunk);
        later += is_past && wispi_is_counted(cursor.event.kind);
    }
    if (!is_past)
        return false;
    thread->cut = chunk;
    thread->uncut = *chunk;
    chunk->size = size;
    chunk->events -= WISPI_MIN(later, chunk->events);
    return true;
}

bool hold_back(wispi_trace *trace, wispi_track_info *track, live_thread *thread, int64_t horizon,
               wispi_array *buffer)
{
    for (size_t i = 0; i < track->chunk_count; i++)
        thread->seen =
            (stream_place){chunk_of(trace, track, i)->sequence, chunk_of(trace, track, i)->size};
    for (size_t i = 0; i < track->chunk_count; i++) {
        wispi_chunk *chunk = chunk_of(trace, track, i);
        if (!chunk->holds_fibers || !unread_size(chunk, thread) ||
            ceiling_of(trace, track, i) <= horizon)
            continue;
        bool is_all_later = chunk->time > horizon;
        if (is_all_later || cut_at(trace, chunk, thread, horizon, buffer)) {
            track->chunk_count = (uint32_t)i + !is_all_later;
            return true;
        }
    }
    return false;
}

void undo_cut(live_thread *thread)
{
    if (thread->cut) {
        thread->cut->size = thread->uncut.size;
        thread->cut->events = thread->uncut.events;
    }
    thread->cut = NULL;
}

/* Leaves the walk as if it had just come this far into its first chunk. */
static void skip_what_was_read(live_thread *thread, const wispi_track_info *track)
{
    wispi_walk *walk = &thread->walk;
    wispi_chunk *chunk = chunk_of(walk->trace, track, 0);
    wispi_chunk_cursor cursor = open_unread(walk->trace, chunk, thread, &walk->buffer);
    if (chunk->damaged)
        return;
    walk->chunk = chunk;
    walk->next_chunk++;
    walk->events_seen = chunk->events_before + chunk->events;
    walk->ceiling = ceiling_of(walk->trace, track, 0);
    walk->rest = cursor.rest;
    walk->parked_end = cursor.rest.end; /* It may be on a fiber. */
    walk->rest.end = cursor.rest.at;
    walk->line = cursor.line;
    walk->tick = cursor.tick;
    walk->last_block = cursor.last_block;
}

static void resume_walk(live_thread *thread, const wispi_trace *trace, uint32_t number)
{
    const wispi_track_info *track = wispi_track_at(trace, number);
    wispi_walk *walk = &thread->walk;
    size_t spans = walk->stack.count, details = walk->details.count;
    uint32_t level = walk->level;
    bool on_fiber = walk->on_fiber;
    wispi_walk_track(walk, trace, number, wispi_all_time());
    walk->stack.count = WISPI_MAX(spans, 1);
    walk->details.count = details;
    walk->level = level;
    walk->on_fiber = on_fiber;
    walk->events_seen = thread->events;
    walk->now = WISPI_MAX(walk->now, thread->time);
    thread->event.track = number;
    if (track->chunk_count && read_size(chunk_of(trace, track, 0), thread))
        skip_what_was_read(thread, track);
}

static void resume_demux(live_thread *thread, wispi_demux *demux, uint32_t number)
{
    const wispi_trace *trace = demux->walk.trace;
    const wispi_track_info *track = wispi_track_at(trace, number);
    size_t first = 0;
    while (first < track->chunk_count && !chunk_of(trace, track, first)->holds_fibers)
        first++;
    if (first == track->chunk_count)
        return;
    if (!thread->demux_cursor) {
        *WISPI_PUSH(wispi_thread_cursor, demux->thread_cursors) =
            (wispi_thread_cursor){.process = track->process, .track = number};
        thread->demux_cursor = (uint32_t)demux->thread_cursors.count;
    }
    wispi_thread_cursor *cursor =
        WISPI_AT(wispi_thread_cursor, demux->thread_cursors, thread->demux_cursor - 1);
    wispi_chunk *chunk = chunk_of(trace, track, first);
    cursor->next_chunk = track->first_chunk + first;
    cursor->end_chunk = track->first_chunk + track->chunk_count;
    cursor->chunk.rest = (wispi_bytes){NULL, NULL};
    if (read_size(chunk, thread)) {
        cursor->chunk = open_unread(trace, chunk, thread, &cursor->buffer);
        cursor->next_chunk++;
        cursor->sequence = chunk->sequence;
        cursor->ceiling = ceiling_of(trace, track, first);
    }
    wispi_queue_thread_cursor(demux, thread->demux_cursor - 1, chunk->time);
}

void resume_thread(live_thread *thread, wispi_demux *demux, uint32_t track)
{
    const wispi_trace *trace = demux->walk.trace;
    const wispi_track_info *info = wispi_track_at(trace, track);
    resume_walk(thread, trace, track);
    resume_demux(thread, demux, track);
    for (size_t i = 0; i < info->chunk_count; i++) {
        const wispi_chunk *chunk = chunk_of(trace, info, i);
        uint64_t from = WISPI_MAX(thread->events, chunk->events_before);
        thread->events = WISPI_MAX(from, chunk->events_before + chunk->events);
        thread->events_read += thread->events - from;
        thread->read = (stream_place){chunk->sequence, chunk->size};
    }
}

/* Takes back an end, which the walk gave because it took the last chunk for the thread's last. */
static void reopen_span(wispi_walk *walk, const wispi_event *end)
{
    walk->stack.count++;
    walk->details.count += (size_t)(end->values.end - end->values.at);
    walk->level = end->span->level;
    end->span->flags &= ~walk->closing_flags;
}

bool step_thread(live_thread *thread, bool ends_spans)
{
    wispi_walk *walk = &thread->walk;
    bool has_event = wispi_walk_next(walk, &thread->event);
    if (has_event && walk->done && !ends_spans) {
        reopen_span(walk, &thread->event);
        has_event = false;
    }
    if (has_event)
        thread->time = thread->event.time = WISPI_MAX(thread->event.time, thread->time);
    else
        wispi_array_free(&walk->buffer);
    return has_event;
}
