/* Closes and opens a stream's chunks, and takes in what signal handlers wrote meanwhile. */
#include "recorder/core/process.h"

/* Kept free past the limit: for ends, and for the clock and overhead events before any event. */
enum { WISPI_RESERVE = 256 };

WISPI_PRIVATE uint32_t wispi_limit_of(const wispi_stream *stream)
{
    return stream->slot.size - WISPI_SLOT_HEAD - WISPI_RESERVE;
}

WISPI_INTERNAL void wispi_close_chunk(wispi_stream *stream, wispi_closing how)
{
    wispi_recording *recording = stream->recording;
    wispi_slot *slot = &stream->slot;
    bool in_file = !wispi_has_sink(recording);
    stream->abandoned = false;
    if (!stream->writer.chunk)
        return;
    stream->root->closed_events += wispi_events(wispi_chunk_in(slot)->cursor);
    stream->writer.chunk = NULL;
    stream->writer.cursor = 0;
    WISPI_STORE(&stream->writer.limit, 0u);

    if (wispi_is_ring(recording)) {
        wispi_slot_seal(slot);
        wispi_give_up_segment(recording, slot);
        return;
    }
    if (in_file && how == WISPI_CLOSE_FULL && slot->size < WISPI_LARGE_SLOT &&
        wispi_slot_replace(recording, slot, WISPI_LARGE_SLOT))
        return;
    if ((!in_file || how != WISPI_CLOSE_IN_PLACE) && wispi_slot_flush(recording, slot))
        return;
    if (!in_file || how == WISPI_CLOSE_FULL) {
        wispi_slot_empty(slot); /* The next chunk's count of earlier events shows the loss. */
    } else {
        wispi_slot_seal(slot);
        wispi_slot_unmap(slot);
        slot->size = 0;
    }
}

/* Writes an event that is not counted, and returns its size. */
WISPI_PRIVATE uint32_t wispi_put_note(unsigned char *out, uint32_t kind, uint32_t site,
                                      uint64_t first, const uint64_t *second)
{
    wispi_value values[2];
    values[0] = wispi_uint(first);
    values[1] = wispi_uint(second ? *second : 0);
    return wispi_encode(out, kind, 0, site, values, second ? 2 : 1, 0);
}

WISPI_INTERNAL uint32_t wispi_put_checkpoint(unsigned char *out, const wispi_active_span *stack,
                                             uint32_t depth, uint64_t now, uint32_t most)
{
    uint64_t listed = WISPI_MIN(depth, most);
    const wispi_active_span *frame = stack + depth - listed + 1;
    uint32_t size = wispi_put_note(out, WISPI_DEPTH, 0, depth, &listed);
    for (; listed; listed--, frame++)
        size += wispi_put_note(out + size, WISPI_OPEN_SPAN, frame->site, now - frame->start, NULL);
    return size;
}

WISPI_INTERNAL void wispi_prepare_chunk(wispi_stream *stream, wispi_slot *slot, uint64_t sequence)
{
    wispi_chunk_header *chunk =
        wispi_slot_prepare(stream->recording, slot, stream->root->number, sequence,
                           wispi_events_so_far(stream), stream->outer ? WISPI_CHUNK_NESTED : 0);
    unsigned char *bytes = (unsigned char *)chunk;
    uint64_t now = chunk->start.tick += stream->root->clock_offset;
    uint32_t most = wispi_max_listed(slot);
    chunk->holds = WISPI_LACKS_ALL | (stream->root->fiber ? (uint32_t)WISPI_HOLDS_FIBERS : 0);
    if (stream->fiber) {
        most = slot->size < WISPI_SMALL_SLOT ? most / 4 : most / 2;
        chunk->cursor += wispi_put_checkpoint(bytes + chunk->cursor, stream->own.stack,
                                              stream->own.depth, now, most);
        chunk->cursor += wispi_put_fiber(stream, bytes + chunk->cursor, now, most);
    } else if (!stream->outer) {
        chunk->cursor += wispi_put_checkpoint(bytes + chunk->cursor, stream->writer.stack,
                                              stream->writer.depth, now, most);
    }
}

WISPI_INTERNAL void wispi_write_into(wispi_stream *stream)
{
    const wispi_chunk_header *chunk = wispi_chunk_in(&stream->slot);
    stream->writer.chunk = stream->slot.bytes + WISPI_SLOT_HEAD;
    stream->writer.cursor = chunk->cursor;
    stream->writer.last = stream->anchor = chunk->start.tick;
    stream->last_block = 0;
}

/* A search that fails has gone round the whole ring, so the next one waits. */
WISPI_PRIVATE bool wispi_find_segment(wispi_stream *stream)
{
    enum { retry_ns = 1000 * 1000 };
    wispi_stream *root = stream->root;
    if (stream->slot.bytes)
        return true;
    if (root->retry_at && wispi_os_monotonic_ns() < root->retry_at)
        return false;
    if (!root->owner && stream->recording->owner &&
        (root->owner = wispi_add_owner(stream->recording, stream->recording->owner)))
        wispi_describe_thread(root);
    root->retry_at = wispi_slot_from_ring(stream->recording, &stream->slot, root->owner)
                         ? 0
                         : wispi_os_monotonic_ns() + retry_ns;
    return !root->retry_at;
}

WISPI_PRIVATE bool wispi_find_slot(wispi_stream *stream, uint32_t needed)
{
    wispi_recording *recording = stream->recording;
    wispi_slot *slot = &stream->slot;
    if (wispi_is_ring(recording))
        return wispi_find_segment(stream);
    if (wispi_has_sink(recording))
        return slot->bytes || wispi_slot_replace(recording, slot, wispi_sink_slot_size(recording));
    if (needed > WISPI_SMALL_SLOT / 2 && slot->size < WISPI_LARGE_SLOT &&
        wispi_slot_replace(recording, slot, WISPI_LARGE_SLOT))
        return true;
    return slot->bytes || (slot->size && wispi_slot_remap(recording, slot)) ||
           wispi_slot_replace(recording, slot, WISPI_SMALL_SLOT);
}

WISPI_PRIVATE bool wispi_open_chunk(wispi_stream *stream, uint32_t needed)
{
    if (!wispi_find_slot(stream, needed))
        return false;
    wispi_prepare_chunk(stream, &stream->slot, stream->root->next_sequence++ & ~WISPI_ROTATING);
    wispi_slot_publish(&stream->slot);
    wispi_write_into(stream);
    return true;
}

/* Copies the nested stream's one chunk to the end of this one, which spares a write per signal. */
WISPI_PRIVATE bool wispi_fold(wispi_stream *stream, wispi_stream *nested)
{
    wispi_writer *writer = &stream->writer;
    wispi_chunk_header *into, *from;
    uint32_t size;
    if (!writer->chunk || !nested->writer.chunk || stream->abandoned || nested->abandoned)
        return false;
    into = wispi_chunk_in(&stream->slot);
    from = wispi_chunk_in(&nested->slot);
    size = wispi_used(from->cursor) - (uint32_t)sizeof *from;
    if (from->sequence != into->sequence + 1 ||
        wispi_used(writer->cursor) + size > wispi_limit_of(stream))
        return false;

    writer->cursor += wispi_put_note(writer->chunk + wispi_used(writer->cursor), WISPI_CLOCK, 0,
                                     from->start.tick, &from->start.ns);
    memcpy(writer->chunk + wispi_used(writer->cursor), from + 1, size);
    writer->cursor += from->cursor - sizeof *from;
    writer->last = nested->writer.last;
    stream->anchor = nested->anchor;
    into->holds =
        ((into->holds | from->holds) & ~(uint32_t)WISPI_LACKS_ALL) | (into->holds & from->holds);
    from->folded_at = wispi_used(writer->cursor); /* A kill after the next line leaves both. */
    wispi_publish(writer, writer->chunk, writer->cursor);
    WISPI_BARRIER();

    wispi_slot_empty(&nested->slot);
    nested->writer.chunk = NULL;
    nested->writer.cursor = 0;
    WISPI_STORE(&nested->writer.limit, 0u);
    stream->root->next_sequence--;
    return true;
}

/* Spans that a handler left open are open in the stream, so the stack must have them too. */
WISPI_PRIVATE void wispi_adopt_frames(wispi_stream *stream, wispi_writer *nested)
{
    wispi_writer *writer = &stream->writer;
    uint32_t i;
    for (i = 0; i <= nested->depth; i++) {
        const wispi_active_span *frame = nested->stack + i;
        if (i && (writer->depth < writer->max_depth || wispi_grow_stack(stream)))
            wispi_push(writer, frame->site, frame->start,
                       frame->owner + (wispi_is_call(frame->owner) ? stream->calls.count : 0));
        wispi_innermost(writer)->skipped += frame->skipped;
    }
    nested->depth = nested->stack->skipped = 0;
}

WISPI_PRIVATE void wispi_adopt_calls(wispi_stream *stream, wispi_calls *nested)
{
    wispi_calls *calls = &stream->calls;
    uint32_t depth = calls->count ? calls->stack[calls->count].depth : 0, i;
    for (i = 1; i <= nested->count && (calls->count < calls->capacity || wispi_grow_calls(stream));
         i++) {
        wispi_call *call = calls->stack + ++calls->count;
        *call = nested->stack[i];
        call->depth += depth;
        call->before.sequence = 0; /* Its begin has moved, and cannot be taken back. */
    }
    nested->count = nested->overflow = 0;
}

WISPI_PRIVATE void wispi_take_in(wispi_stream *stream, wispi_stream *nested)
{
    bool wrote_since = stream->writer.chunk && (stream->root->next_sequence & ~WISPI_ROTATING) !=
                                                   wispi_chunk_in(&stream->slot)->sequence + 1;
    if (!wispi_is_idle(&nested->writer, nested->ticket))
        nested->abandoned = true;
    if (!wispi_fold(stream, nested)) {
        if (wrote_since)
            wispi_close_chunk(stream, stream->outer ? WISPI_CLOSE_APPEND : WISPI_CLOSE_FULL);
        wispi_close_chunk(nested, WISPI_CLOSE_APPEND);
    }
    wispi_adopt_frames(stream, &nested->writer);
    wispi_adopt_calls(stream, &nested->calls);
    WISPI_STORE(&nested->interrupted, 0u);
    wispi_leave(nested);
}

/* An event that was left half done may have changed the stack and not the chunk, or the reverse. */
WISPI_PRIVATE void wispi_mend_stack(wispi_writer *writer)
{
    const wispi_chunk_header *chunk = (const wispi_chunk_header *)(const void *)writer->chunk;
    wispi_bytes rest = {writer->chunk + sizeof *chunk, writer->chunk + wispi_used(chunk->cursor)};
    wispi_raw_event event;
    uint64_t depth = 0;
    while (wispi_take_event(&rest, &event)) {
        depth = event.kind == WISPI_DEPTH || event.kind == WISPI_FIBER
                    ? wispi_take_integer(&event.values)
                    : depth;
        depth += event.kind == WISPI_BEGIN;
        depth -= event.kind == WISPI_END;
    }
    if (depth + 1 == writer->depth || (depth == writer->depth + 1 && depth <= writer->max_depth))
        writer->depth = (uint32_t)depth;
}

WISPI_INTERNAL void wispi_settle(wispi_stream *stream)
{
    wispi_stream *inner = stream;
    if (!stream->outer)
        wispi_mend_rotation(stream);
    if (stream->abandoned && !stream->outer && stream->writer.chunk)
        wispi_mend_stack(&stream->writer);
    while (inner->nested)
        inner = inner->nested;
    for (; inner != stream; inner = inner->outer) {
        if (inner->outer != stream && !wispi_is_idle(&inner->outer->writer, inner->outer->ticket))
            inner->outer->abandoned = true;
        wispi_take_in(inner->outer, inner);
    }
    if (stream->abandoned)
        wispi_close_chunk(stream, WISPI_CLOSE_APPEND);
    WISPI_STORE(&stream->interrupted, 0u);
}

/* Whoever stops or interrupts a stream zeroes its limit, which must not be undone. */
WISPI_PRIVATE void wispi_raise_limit(wispi_stream *stream)
{
    (void)WISPI_SWAP(&stream->writer.limit, wispi_limit_of(stream));
    if (WISPI_ADD(&stream->root->stopped, 0u) || WISPI_LOAD(&stream->interrupted))
        WISPI_STORE(&stream->writer.limit, 0u);
}

WISPI_PRIVATE bool wispi_refill(wispi_stream *stream, uint32_t needed)
{
    wispi_writer *writer = &stream->writer;
    wispi_settle(stream);
    if (needed && writer->chunk && wispi_used(writer->cursor) + needed > wispi_limit_of(stream))
        wispi_close_chunk(stream, WISPI_CLOSE_FULL);
    if (!writer->chunk && (!needed || !wispi_open_chunk(stream, needed)))
        return false;
    wispi_raise_limit(stream);
    /* A small slot that could not grow will never have room for a long text. */
    if (needed && !wispi_is_ring(stream->recording) && !wispi_has_sink(stream->recording) &&
        wispi_used(writer->cursor) + needed > wispi_limit_of(stream)) {
        wispi_warn_of_loss("the file cannot grow");
        return false;
    }
    return true;
}

WISPI_PRIVATE uint64_t wispi_refilling_side_task(void *subject, uintptr_t needed, uintptr_t unused)
{
    wispi_stream *stream = (wispi_stream *)subject;
    wispi_recording *recording = stream->recording;
    bool locks = wispi_has_sink(recording), has_room = false;
    (void)unused;
    if (locks)
        wispi_lock();
    WISPI_ADD(&recording->writers, 1u);
    if (!WISPI_ADD(&recording->closed, 0u))
        has_room = wispi_refill(stream, (uint32_t)needed);
    WISPI_ADD(&recording->writers, UINT32_MAX);
    if (locks)
        wispi_unlock();
    return has_room;
}

WISPI_INTERNAL bool wispi_make_room(wispi_stream *stream, uint32_t needed)
{
    wispi_recording *recording = stream->recording;
    bool has_room;
    uint64_t start;
    if (WISPI_LOAD(&stream->root->stopped) || !wispi_still_has_file(recording))
        return false;
    start = wispi_ticks(recording);
    if (wispi_is_ring(recording) && needed && WISPI_LOAD(&stream->writer.limit) &&
        wispi_rotate(stream)) {
        wispi_raise_limit(stream);
        stream->own_ticks += wispi_ticks(recording) - start;
        return true;
    }
    has_room = wispi_run_guarded(wispi_refilling_side_task, stream, needed, 0) != 0;
    stream->own_ticks += wispi_ticks(recording) - start;
    return has_room;
}
