/* Finds a file's chunks, past gaps and damage, and loads them. */
#include "reader/index/index.h"

/* False if the file ends first. */
WISPI_PRIVATE bool wispi_peek(wispi_indexer *indexer, uint64_t offset, void *bytes, size_t size)
{
    wispi_array *window = &indexer->window;
    if (offset < indexer->window_offset || offset + size > indexer->window_offset + window->count) {
        wispi_reserve(window, WISPI_PAGE);
        indexer->window_offset = offset;
        window->count =
            indexer->source->read(indexer->source->context, offset, window->items, WISPI_PAGE);
        if (window->count < size)
            return false;
    }
    memcpy(bytes, (const char *)window->items + (offset - indexer->window_offset), size);
    return true;
}

WISPI_INTERNAL bool wispi_is_sound(const wispi_chunk_header *header, uint32_t room)
{
    uint32_t size = wispi_used(header->cursor);
    uint32_t whole = header->flags & WISPI_CHUNK_PACKED ? header->folded_at : size;
    return header->magic == WISPI_CHUNK_MAGIC && header->check == wispi_chunk_check(header) &&
           (!header->seal || header->seal == wispi_chunk_seal(header)) && size >= sizeof *header &&
           size <= room && whole >= sizeof *header && whole <= WISPI_MAX_CHUNK &&
           wispi_events(header->cursor) <= whole / 2;
}

WISPI_INTERNAL wispi_chunk *wispi_note_chunk(wispi_indexer *indexer,
                                             const wispi_chunk_header *header, uint64_t offset,
                                             const unsigned char *slot)
{
    const wispi_live *live = indexer->live;
    bool is_too_new = live && wispi_is_too_new(indexer->source, header);
    uint64_t events_before = header->events_before;
    bool is_packed = header->flags & WISPI_CHUNK_PACKED;
    bool is_kernel = header->stream == WISPI_KERNEL_STREAM;
    wispi_chunk *chunk;
    if (header->kind != (is_kernel        ? WISPI_CHUNK_KERNEL
                         : header->stream ? WISPI_CHUNK_THREAD
                                          : WISPI_CHUNK_NAMES) ||
        (is_packed && (slot || !indexer->trace->unpack))) {
        indexer->source->unknown_chunks++;
        return NULL;
    }
    if (live && header->stream &&
        (is_too_new || (live->wants && !live->wants(live->context, header))))
        return NULL;
    if (slot && !header->stream && header->sequence >= WISPI_LABELS_SEQUENCE && !is_too_new)
        memcpy(&events_before, slot + sizeof(wispi_slot_header), sizeof events_before);
    chunk = WISPI_PUSH(wispi_chunk, indexer->found);
    chunk->offset = offset;
    chunk->sequence = header->sequence;
    chunk->events_before = WISPI_MIN(events_before, (uint64_t)INT64_MAX);
    chunk->start = header->start;
    chunk->process = header->process;
    chunk->stream = header->stream;
    chunk->size = is_packed ? header->folded_at : wispi_used(header->cursor);
    chunk->packed_size = is_packed ? wispi_used(header->cursor) : 0;
    chunk->events = wispi_events(header->cursor);
    chunk->folded_at = is_packed ? 0 : header->folded_at;
    chunk->nested = header->flags & WISPI_CHUNK_NESTED;
    chunk->is_kernel = is_kernel;
    chunk->holds_explicit = !is_kernel && header->holds & WISPI_HOLDS_EXPLICIT;
    chunk->holds_fibers = !is_kernel && header->holds & WISPI_HOLDS_FIBERS;
    chunk->lacks = header->holds & WISPI_LACKS_ALL;
    chunk->in_slot = slot != NULL;
    chunk->is_open = !header->seal;
    return chunk;
}

/* A board keeps a chunk's size only as two addresses in its slot, and counts no events there. */
WISPI_PRIVATE void wispi_measure_board_chunk(wispi_chunk_header *chunk, const unsigned char *slot)
{
    uint32_t words[3];
    memcpy(words, slot + sizeof(wispi_slot_header), sizeof words);
    chunk->cursor = words[2] - words[0];
    chunk->seal = 0;
}

/* What follows the header of another recording cannot be read with this one's. */
WISPI_PRIVATE uint64_t wispi_take_repeated_header(wispi_indexer *indexer, uint64_t offset)
{
    wispi_source *source = indexer->source;
    wispi_file_header header;
    if (!wispi_peek(indexer, offset, &header, sizeof header) || !wispi_is_sent_header(&header))
        return 0;
    if (!wispi_continues(&source->header, &header)) {
        source->unreadable_bytes += source->size - offset;
        return source->size - offset;
    }
    wispi_take_progress(&source->header, &header);
    return sizeof header;
}

/* Returns the size of the slot or chunk at the offset, or zero if there is none. */
WISPI_PRIVATE uint64_t wispi_take_block(wispi_indexer *indexer, uint64_t offset, bool *is_chunk)
{
    unsigned char head[WISPI_SLOT_HEAD];
    wispi_slot_header slot;
    wispi_chunk_header chunk;
    *is_chunk = false;
    if (wispi_peek(indexer, offset, &slot, sizeof slot) && slot.magic == WISPI_SLOT_MAGIC &&
        slot.size >= WISPI_SLOT_HEAD + sizeof chunk && slot.size <= WISPI_MAX_CHUNK) {
        bool is_half_marked = !slot.spare && !slot.check; /* By a process that was killed. */
        if (slot.check != wispi_slot_check(&slot))
            return is_half_marked ? sizeof slot : 0;
        if (indexer->live)
            wispi_note_live_slot(indexer, offset, slot.size);
        if (indexer->live || !wispi_peek(indexer, offset, head, sizeof head) ||
            !wispi_peek(indexer, offset + WISPI_SLOT_HEAD, &chunk, sizeof chunk) || !chunk.magic)
            return slot.size;
        if (wispi_is_board(indexer->source))
            wispi_measure_board_chunk(&chunk, head);
        if (wispi_is_sound(&chunk, slot.size - WISPI_SLOT_HEAD))
            wispi_note_chunk(indexer, &chunk, offset + WISPI_SLOT_HEAD, head);
        else
            indexer->source->unreadable_bytes += slot.size;
        return slot.size;
    }
    if (!wispi_peek(indexer, offset, &chunk, sizeof chunk) ||
        !wispi_is_sound(&chunk, WISPI_MAX_CHUNK) || (!chunk.seal && chunk.checksum))
        return wispi_is_board(indexer->source) ? wispi_take_repeated_header(indexer, offset) : 0;
    *is_chunk = wispi_note_chunk(indexer, &chunk, offset, NULL) && !indexer->live;
    return wispi_used(chunk.cursor);
}

/* It is read behind the room that it will fill. */
WISPI_PRIVATE bool wispi_read_packed(const wispi_trace *trace, const wispi_source *source,
                                     const wispi_chunk *chunk, wispi_array *buffer,
                                     wispi_bytes *events)
{
    wispi_chunk_header header;
    unsigned char *whole;
    wispi_bytes packed;
    wispi_reserve(buffer, (size_t)chunk->size + chunk->packed_size);
    whole = (unsigned char *)buffer->items;
    if (source->read(source->context, chunk->offset, whole + chunk->size, chunk->packed_size) !=
        chunk->packed_size)
        return false;
    memcpy(&header, whole + chunk->size, sizeof header);
    memcpy(whole, &header, sizeof header);
    events->at = whole + sizeof header;
    events->end = whole + chunk->size;
    packed.at = events->end + sizeof header;
    packed.end = events->end + chunk->packed_size;
    return header.checksum == wispi_checksum(packed.at, chunk->packed_size - sizeof header) &&
           trace->unpack(packed, whole + sizeof header, chunk->size - sizeof header);
}

WISPI_PRIVATE bool wispi_read_chunk(const wispi_trace *trace, const wispi_source *source,
                                    const wispi_chunk *chunk, wispi_array *buffer,
                                    wispi_bytes *events)
{
    wispi_chunk_header header;
    if (chunk->packed_size)
        return wispi_read_packed(trace, source, chunk, buffer, events);
    wispi_reserve(buffer, chunk->size);
    if (chunk->is_copy)
        memcpy(buffer->items, (const char *)source->copies.items + chunk->offset, chunk->size);
    else if (source->read(source->context, chunk->offset, buffer->items, chunk->size) !=
             chunk->size)
        return false;
    memcpy(&header, buffer->items, sizeof header);
    events->at = (const unsigned char *)buffer->items + sizeof header;
    events->end = (const unsigned char *)buffer->items + chunk->size;
    /* A running program may have added to its slot since, or reused it. */
    if (header.sequence != chunk->sequence || header.stream != chunk->stream)
        return false;
    return !header.seal || wispi_used(header.cursor) != chunk->size ||
           (chunk->in_slot && wispi_is_board(source)) ||
           header.checksum == wispi_checksum(events->at, chunk->size - sizeof header);
}

WISPI_INTERNAL bool wispi_load_chunk(const wispi_trace *trace, wispi_chunk *chunk,
                                     wispi_array *buffer, wispi_bytes *events)
{
    if (wispi_read_chunk(trace, wispi_source_of(trace, chunk->process), chunk, buffer, events))
        return true;
    WISPI_STORE(&chunk->damaged, true);
    events->at = events->end = NULL;
    return false;
}

/* Returns where the next slot or chunk may begin, and counts the bytes on the way that are not
 * padding. Both magics begin with the same byte. */
WISPI_PRIVATE uint64_t wispi_skip_gap(wispi_indexer *indexer, uint64_t offset, uint64_t *junk)
{
    const unsigned char *window, *at, *end;
    unsigned char first;
    if (!wispi_peek(indexer, offset, &first, 1))
        return indexer->source->size;
    window = (const unsigned char *)indexer->window.items;
    at = window + (offset - indexer->window_offset) + 1;
    end = window + indexer->window.count;
    for (*junk += first != 0; at < end && *at != (WISPI_CHUNK_MAGIC & 0xff); at++)
        *junk += *at != 0;
    offset = indexer->window_offset + (uint64_t)(at - window);
    return WISPI_MIN(offset, indexer->source->size); /* A live file has more, yet to be finished. */
}

WISPI_INTERNAL uint64_t wispi_find_chunks(wispi_indexer *indexer, uint64_t offset)
{
    wispi_source *source = indexer->source;
    uint64_t rescanned_to = 0;
    bool after_chunk = false;
    while (offset < source->size) {
        bool is_chunk;
        uint64_t size = wispi_take_block(indexer, offset, &is_chunk);
        uint64_t junk = 0, next = size ? offset + size : wispi_skip_gap(indexer, offset, &junk);
        const wispi_chunk *last =
            (is_chunk || (after_chunk && !size)) && indexer->found.count
                ? WISPI_AT(wispi_chunk, indexer->found, indexer->found.count - 1)
                : NULL;
        wispi_bytes events;
        /* If bytes were dropped from a chunk, the next one began inside it. Once for each place. */
        if ((junk || next > source->size) && last && last->offset >= rescanned_to &&
            !wispi_read_chunk(indexer->trace, source, last, &indexer->buffer, &events)) {
            rescanned_to = last->offset + wispi_stored_size(last);
            next = last->offset + sizeof(wispi_chunk_header);
            junk = 0;
        }
        if (offset >= rescanned_to)
            source->unreadable_bytes += junk;
        after_chunk = is_chunk;
        offset = next;
    }
    return offset;
}

/* A kill can leave a chunk both in its slot and appended, perhaps torn, or both in a signal
 * handler's slot and folded into the chunk before. */
WISPI_PRIVATE void wispi_keep_once(wispi_trace *trace, const wispi_chunk *chunk)
{
    wispi_chunk *last = trace->chunks.count ? wispi_chunk_at(trace, trace->chunks.count - 1) : NULL;
    if (last && last->process == chunk->process && last->stream == chunk->stream) {
        if (last->sequence == chunk->sequence) {
            if (chunk->in_slot || !last->in_slot)
                *last = *chunk;
            return;
        }
        if (chunk->folded_at && last->size >= chunk->folded_at)
            return;
    }
    *WISPI_PUSH(wispi_chunk, trace->chunks) = *chunk;
}

/* A handler that interrupts a switch cannot know that its chunk will follow it, on the fiber. */
WISPI_PRIVATE void wispi_inherit_fibers(wispi_trace *trace, size_t first)
{
    size_t i;
    for (i = first + 1; i < trace->chunks.count; i++) {
        wispi_chunk *chunk = wispi_chunk_at(trace, i);
        if (chunk->nested && chunk[-1].holds_fibers && chunk[-1].process == chunk->process &&
            chunk[-1].stream == chunk->stream)
            chunk->holds_fibers = true;
    }
}

WISPI_PRIVATE void wispi_order_chunks(wispi_indexer *indexer)
{
    wispi_trace *trace = indexer->trace;
    uint32_t source = (uint32_t)trace->sources.count - 1;
    wispi_array heap = {NULL, 0, 0};
    wispi_map processes; /* By the file's number, plus one. A growing trace has some already. */
    size_t i;
    memset(&processes, 0, sizeof processes);
    for (i = trace->processes.count; i && wispi_process_at(trace, i - 1)->source == source; i--)
        *wispi_map_at(&processes, wispi_process_at(trace, i - 1)->number) = (uint32_t)i;
    for (i = 0; i < indexer->found.count; i++) {
        const wispi_chunk *chunk = WISPI_AT(wispi_chunk, indexer->found, i);
        wispi_heap_push(&heap, wispi_key(chunk->process, chunk->stream), chunk->sequence, i);
    }
    while (heap.count) {
        wispi_chunk *chunk = WISPI_AT(wispi_chunk, indexer->found, wispi_heap_pop(&heap).item);
        uint32_t *process = wispi_map_at(&processes, chunk->process);
        if (!*process) {
            wispi_process_info *info = WISPI_PUSH(wispi_process_info, trace->processes);
            info->source = source;
            info->number = chunk->process;
            info->is_tool = !chunk->process;
            *process = (uint32_t)trace->processes.count;
        }
        chunk->process = *process - 1;
        wispi_keep_once(trace, chunk);
    }
    wispi_map_free(&processes);
    wispi_array_free(&heap);
}

WISPI_PRIVATE wispi_opening wispi_read_header(wispi_source *source, uint32_t *version)
{
    wispi_file_header *header = &source->header;
    size_t size = source->read(source->context, 0, header, sizeof *header);
    if (!size)
        return WISPI_EMPTY_FILE;
    if (memcmp(header->magic, WISPI_FILE_MAGIC, WISPI_MIN(size, sizeof header->magic)) != 0)
        return memcmp(header->magic + 1, "WISP", 4) ? WISPI_FOREIGN_FILE : WISPI_MANGLED_FILE;
    *version = header->version;
    if (header->version > WISPI_FORMAT_VERSION)
        return WISPI_NEWER_FILE;
    if (size < sizeof *header)
        return WISPI_CUT_HEADER;
    if (header->check != wispi_file_check(header) || header->size < sizeof *header) {
        memset(header, 0, sizeof *header);
        header->size = sizeof *header;
        header->clock = UINT32_MAX;
        source->header_damaged = true;
    }
    header->host[sizeof header->host - 1] = 0;
    return WISPI_OPENED;
}

WISPI_PRIVATE void wispi_index_source(wispi_indexer *indexer)
{
    const wispi_source *source = indexer->source;
    size_t first_chunk = indexer->trace->chunks.count;
    if (indexer->live)
        wispi_find_live_chunks(indexer);
    else
        wispi_find_chunks(indexer, source->header.size);
    wispi_order_chunks(indexer);
    wispi_inherit_fibers(indexer->trace, first_chunk);
    /* A gap that damage made hides nothing. */
    if (!source->unreadable_bytes && source->size >= source->header.written)
        wispi_trim_chunks(indexer->trace, first_chunk, indexer->live != NULL,
                          source->header.flags & WISPI_FILE_RING);
}

WISPI_INTERNAL wispi_opening wispi_add_source(wispi_trace *trace, wispi_reader *read, void *context,
                                              uint64_t size, const wispi_live *live,
                                              uint32_t *version)
{
    size_t first_chunk = trace->chunks.count, first_process = trace->processes.count;
    int tries = 0;
    wispi_indexer indexer;
    wispi_opening result;
    memset(&indexer, 0, sizeof indexer);
    indexer.trace = trace;
    indexer.source = WISPI_PUSH(wispi_source, trace->sources);
    indexer.source->read = read;
    indexer.source->context = context;
    indexer.source->size = size;
    result = wispi_read_header(indexer.source, version);
    if (result != WISPI_OPENED) {
        trace->sources.count--;
        return result;
    }
    indexer.live = indexer.source->header_damaged ? NULL : live;
    do {
        trace->chunks.count = first_chunk;
        trace->processes.count = first_process;
        wispi_index_source(&indexer);
    } while (indexer.live && ++tries < WISPI_LIVE_TRIES &&
             wispi_was_overtaken(&indexer, first_chunk));
    wispi_array_free(&indexer.slots);
    wispi_array_free(&indexer.found);
    wispi_array_free(&indexer.window);
    wispi_array_free(&indexer.buffer);
    return WISPI_OPENED;
}
