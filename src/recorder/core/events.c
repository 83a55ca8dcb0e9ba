/* Every event that the inlined path does not write. */
#include "recorder/calls/stacks.h"

WISPI_INTERNAL void wispi_count_lost(const wispi_stream *stream, uint64_t events)
{
    if (!WISPI_LOAD(&stream->root->stopped))
        WISPI_ADD(&stream->recording->page->header.lost, events);
}

/* The time of an event, and whether it needs a sync point. */
typedef struct wispi_moment {
    wispi_sync_point pair;
    bool anchors;
} wispi_moment;

WISPI_PRIVATE WISPI_NOINLINE void wispi_anchor(wispi_stream *stream, wispi_moment *moment)
{
    uint64_t step_back = stream->writer.last - moment->pair.tick;
    if (!stream->recording->page->header.ticks_per_second) {
        moment->pair = wispi_read_pair(stream->recording);
        moment->anchors = true;
    } else if ((int64_t)step_back > 0 && stream->writer.chunk) {
        stream->root->clock_offset += step_back;
        moment->pair.tick += step_back;
    }
}

WISPI_INLINE wispi_moment wispi_read_moment(wispi_stream *stream, bool timed)
{
    wispi_moment moment = {{stream->writer.last, 0}, false};
    if (timed || stream->own_ticks) {
        moment.pair.tick = wispi_ticks(stream->recording) + stream->root->clock_offset;
        if (WISPI_UNLIKELY(moment.pair.tick - stream->anchor >= WISPI_ANCHOR_TICKS ||
                           (int64_t)(moment.pair.tick - stream->writer.last) < 0))
            wispi_anchor(stream, &moment);
    }
    WISPI_BARRIER(); /* The clock before the limit, as on the inlined path. */
    return moment;
}

/* Writes what has to come before an event at this moment. */
WISPI_PRIVATE WISPI_NOINLINE void wispi_write_preamble(wispi_stream *stream, wispi_moment moment)
{
    wispi_writer *writer = &stream->writer;
    wispi_value values[2];
    if (moment.anchors) {
        values[0] = wispi_uint(moment.pair.tick);
        values[1] = wispi_uint(moment.pair.ns);
        writer->cursor += wispi_encode(writer->chunk + wispi_used(writer->cursor), WISPI_CLOCK, 0,
                                       0, values, 2, 0);
        writer->last = stream->anchor = moment.pair.tick;
    }
    if ((int64_t)stream->own_ticks > 0) {
        values[0] = wispi_uint(stream->own_ticks);
        writer->cursor += wispi_encode(writer->chunk + wispi_used(writer->cursor), WISPI_OVERHEAD,
                                       moment.pair.tick - writer->last, 0, values, 1, 0);
        writer->last = moment.pair.tick;
    }
    stream->own_ticks = 0;
}

WISPI_INLINE uint32_t wispi_encode_short(unsigned char *out, uint32_t kind, uint64_t delta,
                                         uint32_t site)
{
    if (kind == WISPI_END && delta < 1u << WISPI_END_DELTA_BITS) {
        uint16_t word = wispi_short_end(delta);
        WISPI_MEMCPY(out, &word, sizeof word);
        return sizeof word;
    }
    if (kind == WISPI_BEGIN && wispi_begin_is_short(site, delta)) {
        uint32_t word = wispi_short_begin(site, delta);
        WISPI_MEMCPY(out, &word, sizeof word);
        return sizeof word;
    }
    return 0;
}

WISPI_INLINE bool wispi_has_room(const wispi_writer *writer, uint32_t kind, uint32_t bound)
{
    uint32_t used = wispi_used(writer->cursor), limit = WISPI_LOAD(&writer->limit);
    return kind == WISPI_END ? used - WISPI_END_SLACK < limit : used + bound <= limit;
}

/* A file's slots grow to fit an event. A small ring's or buffer's cannot. */
WISPI_INLINE uint32_t wispi_text_limit(const wispi_stream *stream)
{
    bool is_fixed = stream->slot.is_segment || wispi_has_sink(stream->recording);
    return is_fixed && stream->slot.size < 3 * WISP_MAX_TEXT ? stream->slot.size / 8
                                                             : WISP_MAX_TEXT;
}

WISPI_INLINE bool wispi_is_timed(uint32_t kind)
{
    return kind < WISPI_AT_ONCE && kind != WISPI_ARG && kind != WISPI_WORK && kind != WISPI_SPAN_AT;
}

WISPI_PRIVATE bool wispi_write_event(wispi_stream *stream, uint32_t kind, uint32_t site,
                                     const wispi_value *values, uint32_t count)
{
    wispi_writer *writer = &stream->writer;
    bool timed = wispi_is_timed(kind);
    uint32_t text_limit = wispi_text_limit(stream),
             bound = wispi_event_bound(values, count, text_limit), size;
    wispi_moment moment = wispi_read_moment(stream, timed);
    unsigned char *out;
    kind &= ~WISPI_AT_ONCE;
    while (WISPI_UNLIKELY(!wispi_has_room(writer, kind, bound))) {
        if (!wispi_make_room(stream, bound)) {
            wispi_count_lost(stream, 1);
            return false;
        }
        text_limit = wispi_text_limit(stream);
        bound = wispi_event_bound(values, count, text_limit);
        moment = wispi_read_moment(stream, timed);
    }
    if (WISPI_UNLIKELY(moment.anchors || stream->own_ticks))
        wispi_write_preamble(stream, moment);
    wispi_note_kind(stream, kind);
    if (kind == WISPI_SPAN_AT)
        wispi_note_holding(stream, WISPI_HOLDS_EXPLICIT);
    if (wispi_is_fiber_event(kind))
        wispi_note_holding(stream, WISPI_HOLDS_FIBERS);
    out = writer->chunk + wispi_used(writer->cursor);
    size = count ? 0 : wispi_encode_short(out, kind, moment.pair.tick - writer->last, site);
    if (!size)
        size = wispi_encode(out, kind, moment.pair.tick - writer->last, site, values, count,
                            text_limit);
    writer->last = moment.pair.tick;
    if (kind == WISPI_BEGIN && writer->depth < writer->max_depth)
        writer->stack[writer->depth + 1].start = writer->last;
    wispi_publish(writer, writer->chunk, writer->cursor + WISPI_ONE_EVENT + size);
    return true;
}

WISPI_INTERNAL bool wispi_write(wispi_stream *stream, uint32_t kind, uint32_t site,
                                const wispi_value *values, uint32_t count)
{
    if (wispi_is_timed(kind) && wispi_times_threads(stream))
        wispi_note_time_off_core(stream);
    return wispi_write_event(stream, kind, site, values, count);
}

WISPI_PRIVATE uint64_t wispi_deepening_side_task(void *stream, uintptr_t first, uintptr_t second)
{
    (void)first, (void)second;
    return wispi_grow_stack((wispi_stream *)stream);
}

WISPI_PRIVATE bool wispi_deepen(wispi_stream *stream)
{
    return wispi_run_guarded(wispi_deepening_side_task, stream, 0, 0) != 0;
}

WISPI_INTERNAL bool wispi_begin_on(wispi_stream *stream, wispi_site_state state, uint32_t site,
                                   const wispi_value *values, uint32_t count, uint32_t owner)
{
    wispi_writer *writer = &stream->writer;
    if (state == WISPI_SITE_UNWRITABLE ||
        (writer->depth == writer->max_depth && !wispi_deepen(stream))) {
        wispi_count_lost(stream, 2);
        return false;
    }
    /* Filled in first, in case a signal handler leaves between the write and the push. */
    writer->stack[writer->depth + 1].site = site;
    writer->stack[writer->depth + 1].owner = owner;
    writer->stack[writer->depth + 1].skipped = 0;
    if (!wispi_write(stream, WISPI_BEGIN, site, values, count) ||
        (writer->depth == writer->max_depth && !wispi_deepen(stream))) {
        wispi_count_lost(stream, 1); /* Its end. */
        return false;
    }
    wispi_push(writer, site, writer->last, owner);
    return true;
}

WISPI_INTERNAL uint32_t wispi_host_begin(wisp_site *site, const wispi_value *values, uint32_t count)
{
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    uint32_t token = WISPI_TOKEN_SKIPPED;
    wispi_site_state state;
    if (!stream) {
        wispi_count_unattached(site ? 2 : 0);
        return WISPI_TOKEN_NONE;
    }
    state = wispi_check_site(stream, site);
    if (state != WISPI_SITE_OFF && wispi_begin_on(stream, state, site->id, values, count,
                                                  (site->flags & WISPI_SITE_SCOPED) != 0))
        token =
            stream->writer.depth + (WISPI_UNLIKELY(stream->outer) ? wispi_base_depth(stream) : 0);
    else
        wispi_innermost(&stream->writer)->skipped++;
    wispi_leave(stream);
    return token;
}

WISPI_INTERNAL void wispi_remember_position(wispi_stream *stream, wispi_position *position)
{
    if (!wispi_has_room(&stream->writer, WISPI_BEGIN, WISPI_EVENT_HEAD))
        wispi_make_room(stream, WISPI_EVENT_HEAD);
    position->sequence = stream->root->next_sequence;
    position->cursor = stream->writer.cursor;
    position->last = stream->writer.last;
}

WISPI_INTERNAL bool wispi_retract_begin(wispi_stream *stream, const wispi_position *before,
                                        uint64_t min_ticks)
{
    wispi_writer *writer = &stream->writer;
    uint64_t now = wispi_ticks(stream->recording) + stream->root->clock_offset;
    wispi_moment moment = {{0, 0}, false};
    WISPI_BARRIER();
    if (now - writer->stack[writer->depth].start >= min_ticks || !WISPI_LOAD(&writer->limit) ||
        before->sequence != stream->root->next_sequence ||
        wispi_events(writer->cursor) != wispi_events(before->cursor) + 1)
        return false;
    wispi_publish(writer, writer->chunk, before->cursor);
    WISPI_BARRIER();
    writer->last = before->last;
    /* A sync point went with it. Without a new one, every later call would read its own. */
    if ((int64_t)(stream->anchor - before->last) > 0) {
        moment.pair.tick = now;
        wispi_anchor(stream, &moment);
        wispi_write_preamble(stream, moment);
        wispi_publish(writer, writer->chunk, writer->cursor);
    }
    return true;
}

WISPI_INLINE bool wispi_has_open_span(const wispi_stream *stream)
{
    return stream->writer.depth && !wispi_innermost(&stream->writer)->skipped;
}

WISPI_INTERNAL int wispi_host_in_span(void)
{
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    bool in_span = stream && wispi_has_open_span(stream);
    if (stream)
        wispi_leave(stream);
    return in_span;
}

WISPI_PRIVATE void wispi_write_if_on(wispi_stream *stream, wispi_site_state state, uint32_t kind,
                                     const wisp_site *site, const wispi_value *values,
                                     uint32_t count)
{
    if (state == WISPI_SITE_ON)
        wispi_write(stream, kind, site ? site->id : 0, values, count);
    else if (state == WISPI_SITE_UNWRITABLE)
        wispi_count_lost(stream, 1);
}

WISPI_INTERNAL void wispi_host_event(uint32_t kind, wisp_site *site, const wispi_value *values,
                                     uint32_t count)
{
    wispi_site_state state;
    wispi_stream *stream;
    if (kind >= WISPI_PROCESS) {
        wispi_write_label(kind, site, values, count);
        return;
    }
    stream = wispi_enter(WISPI_TOKEN_NONE);
    if (!stream) {
        wispi_count_unattached(1);
        return;
    }
    if (wispi_is_pooled(kind)) {
        wispi_write_pooled(stream, kind, site, values, count);
        wispi_leave(stream);
        return;
    }
    if (wispi_is_fiber_event(kind) || wispi_is_flow(kind))
        wispi_order_ticks();
    if (kind == WISPI_ASYNC_END || kind == WISPI_ASYNC_ARG)
        state = !site || !WISPI_LOAD(&wispi_process.has_async) ? WISPI_SITE_OFF
                : wispi_define_site(stream, site)              ? WISPI_SITE_ON
                                                               : WISPI_SITE_UNWRITABLE;
    else if (kind != WISPI_ARG && kind != WISPI_NOTE && kind != WISPI_WORK)
        state = wispi_check_site(stream, site);
    else if (!wispi_has_open_span(stream) || (!site && kind != WISPI_NOTE))
        state = WISPI_SITE_OFF;
    else
        state = !site || wispi_define_site(stream, site) ? WISPI_SITE_ON : WISPI_SITE_UNWRITABLE;
    if (kind == WISPI_ASYNC_BEGIN && state == WISPI_SITE_ON &&
        !WISPI_LOAD(&wispi_process.has_async))
        WISPI_STORE(&wispi_process.has_async, 1u);
    wispi_write_if_on(stream, state, kind, site, values, count);
    wispi_leave(stream);
}

WISPI_INTERNAL void wispi_host_span_at(wisp_site *track, wisp_site *site, uint64_t start_ns,
                                       uint64_t end_ns)
{
    wispi_stream *stream = track ? wispi_enter(WISPI_TOKEN_NONE) : NULL;
    wispi_site_state state;
    wispi_value values[3];
    if (!stream) {
        wispi_count_unattached(track != NULL);
        return;
    }
    state = wispi_check_site(stream, site);
    if (state == WISPI_SITE_ON && !wispi_define_site(stream, track))
        state = WISPI_SITE_UNWRITABLE;
    values[0] = wispi_uint(state == WISPI_SITE_ON ? track->id : 0);
    values[1] = wispi_uint(start_ns);
    values[2] = wispi_uint(end_ns > start_ns ? end_ns - start_ns : 0);
    wispi_write_if_on(stream, state, WISPI_SPAN_AT, site, values, WISPI_COUNT(values));
    wispi_leave(stream);
}
