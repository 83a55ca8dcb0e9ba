/* Reads a file that is still being written, as it was at about one moment.
 *
 * Chunks that begin after that moment are left out. The rest are appended, and never change, or in
 * slots, which are copied. Names are copied last, so that every event has its own. */
#include "reader/index/index.h"

WISPI_INTERNAL bool wispi_is_too_new(const wispi_source *source, const wispi_chunk_header *header)
{
    return (int32_t)(header->serial - source->header.chunks) > 0;
}

/* The copy is good if a second look finds the same chunk with the same events. A chunk may grow
 * meanwhile, but short calls are also taken back. */
WISPI_PRIVATE bool wispi_copy_chunk(wispi_indexer *indexer, const wispi_chunk_header *header,
                                    uint64_t offset, bool is_last_try)
{
    wispi_source *source = indexer->source;
    uint32_t size = wispi_used(header->cursor);
    wispi_chunk_header after;
    unsigned char *copy;
    wispi_reserve(&source->copies, source->copies.count + size);
    wispi_reserve(&indexer->buffer, size);
    copy = (unsigned char *)source->copies.items + source->copies.count;
    if (source->read(source->context, offset, copy, size) != size ||
        (!header->seal &&
         source->read(source->context, offset, indexer->buffer.items, size) != size) ||
        source->read(source->context, offset, &after, sizeof after) != sizeof after ||
        memcmp(&after, header, offsetof(wispi_chunk_header, cursor)) != 0)
        return false;
    memcpy(copy, header, sizeof *header);
    return header->seal || is_last_try ||
           (wispi_used(after.cursor) >= size &&
            !memcmp(copy + sizeof after, (char *)indexer->buffer.items + sizeof after,
                    size - sizeof after));
}

WISPI_PRIVATE void wispi_copy_slot(wispi_indexer *indexer, wispi_seen_slot slot, uint32_t kind)
{
    wispi_source *source = indexer->source;
    const wispi_live *live = indexer->live;
    uint64_t offset = slot.offset + WISPI_SLOT_HEAD;
    struct {
        unsigned char slot[WISPI_SLOT_HEAD];
        wispi_chunk_header chunk;
    } head;
    int tries;
    for (tries = 1; tries <= WISPI_LIVE_TRIES; tries++) {
        wispi_chunk *chunk;
        if (source->read(source->context, slot.offset, &head, sizeof head) != sizeof head ||
            !head.chunk.magic)
            return;
        if (!wispi_is_sound(&head.chunk, slot.size - WISPI_SLOT_HEAD))
            continue;
        if (head.chunk.kind != kind ||
            (kind == WISPI_CHUNK_THREAD &&
             (wispi_is_too_new(source, &head.chunk) ||
              (live->wants && !live->wants(live->context, &head.chunk)))))
            return;
        if (!wispi_copy_chunk(indexer, &head.chunk, offset, tries == WISPI_LIVE_TRIES))
            continue;
        chunk = wispi_note_chunk(indexer, &head.chunk, source->copies.count, head.slot);
        if (chunk) {
            chunk->is_copy = true;
            source->copies.count += chunk->size;
        }
        return;
    }
}

WISPI_INTERNAL void wispi_note_live_slot(wispi_indexer *indexer, uint64_t offset, uint32_t size)
{
    wispi_seen_slot *slot = WISPI_PUSH(wispi_seen_slot, indexer->slots);
    slot->offset = offset;
    slot->size = size;
    wispi_copy_slot(indexer, *slot, WISPI_CHUNK_THREAD);
}

WISPI_PRIVATE wispi_file_header wispi_header_now(const wispi_source *source)
{
    wispi_file_header header = source->header;
    source->read(source->context, 0, &header, sizeof header);
    return header;
}

/* A chunk that had left its slot by the time we looked may lie past the size that we began with. */
WISPI_PRIVATE void wispi_find_thread_chunks(wispi_indexer *indexer)
{
    wispi_source *source = indexer->source;
    uint64_t offset = source->header.size;
    size_t slots;
    indexer->found.count = indexer->slots.count = indexer->window.count = source->copies.count = 0;
    source->header.chunks = wispi_header_now(source).chunks;
    do {
        uint64_t written = wispi_header_now(source).written;
        slots = indexer->slots.count;
        source->size = WISPI_MAX(source->size, written);
        offset = wispi_find_chunks(indexer, offset);
        indexer->window.count = 0;
    } while (indexer->slots.count != slots);
}

WISPI_INTERNAL void wispi_find_live_chunks(wispi_indexer *indexer)
{
    wispi_source *source = indexer->source;
    bool is_ring = source->header.flags & WISPI_FILE_RING;
    size_t i;
    int tries = 0;
    /* If we were held up, the ring may have turned under us. A cell has two slots. */
    do
        wispi_find_thread_chunks(indexer);
    while (is_ring && ++tries < WISPI_LIVE_TRIES &&
           wispi_header_now(source).chunks - source->header.chunks > indexer->slots.count / 4);
    for (i = 0; i < indexer->slots.count; i++)
        wispi_copy_slot(indexer, *WISPI_AT(wispi_seen_slot, indexer->slots, i), WISPI_CHUNK_NAMES);
    source->header.lost = wispi_header_now(source).lost;
    source->header.taken_ns = indexer->live->now_ns();
    source->is_live = true;
    source->unreadable_bytes = 0; /* Those are writes under way. */
}

WISPI_INTERNAL void wispi_trim_chunks(wispi_trace *trace, size_t first, bool is_live, bool is_ring)
{
    size_t kept = first, stretch = first, i;
    for (i = first; i < trace->chunks.count; i++) {
        const wispi_chunk *chunk = wispi_chunk_at(trace, i);
        const wispi_chunk *last = kept > first ? wispi_chunk_at(trace, kept - 1) : NULL;
        if (!last || !chunk->stream || last->process != chunk->process ||
            last->stream != chunk->stream) {
            stretch = kept;
        } else if (is_ring && last->sequence + 1 != chunk->sequence) {
            kept = stretch; /* Whoever was to overwrite the older one was held up or killed. */
        } else if (is_live && last->events_before + last->events != chunk->events_before) {
            if (last->is_open && last->sequence + 1 == chunk->sequence)
                continue; /* The last one grew after it was copied. */
            kept = is_ring ? stretch : kept;
        }
        *wispi_chunk_at(trace, kept++) = *chunk;
    }
    trace->chunks.count = kept;
}

WISPI_INTERNAL bool wispi_was_overtaken(const wispi_indexer *indexer, size_t first)
{
    const wispi_chunk *last = NULL;
    size_t had_events = 0, have_events = 0, i;
    for (i = first; i < indexer->trace->chunks.count; i++) {
        const wispi_chunk *chunk = wispi_chunk_at(indexer->trace, i);
        had_events += chunk->sequence >= WISPI_LABELS_SEQUENCE && chunk->events_before;
        if (!chunk->stream || !chunk->events)
            continue;
        have_events += !last || last->process != chunk->process || last->stream != chunk->stream;
        last = chunk;
    }
    return !indexer->live->wants && have_events < had_events;
}
