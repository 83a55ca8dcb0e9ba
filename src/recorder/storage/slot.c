/* Slots: memory in which a chunk is written. A file's slots are mapped parts of it, so the order of
 * the stores here decides what a kill leaves. */
#include "recorder/storage/ring.h"

#include <errno.h>

enum { WISPI_RETRY_NS = 100 * 1000 * 1000 };

WISPI_INTERNAL bool wispi_slot_is_open(const wispi_slot *slot)
{
    return slot->bytes && WISPI_LOAD(&wispi_chunk_in(slot)->magic) == WISPI_CHUNK_MAGIC;
}

WISPI_INTERNAL void wispi_slot_empty(wispi_slot *slot)
{
    WISPI_STORE(&wispi_chunk_in(slot)->magic, 0u);
    WISPI_BARRIER();
}

/* Two may mark a ring's slot at once. They store the same. The magic goes first, so that readers
 * know what a kill between the two stores has left. */
WISPI_INTERNAL void wispi_slot_mark(wispi_slot *slot)
{
    wispi_slot_header header = {WISPI_SLOT_MAGIC, slot->size, 0, 0};
    uint64_t words[2], *place = (uint64_t *)(void *)slot->bytes;
    header.check = wispi_slot_check(&header);
    memcpy(words, &header, sizeof words);
    WISPI_STORE(place, words[0]);
    WISPI_RELEASE(place + 1, words[1]);
}

WISPI_INTERNAL wispi_chunk_header *wispi_slot_prepare(wispi_recording *recording, wispi_slot *slot,
                                                      uint32_t stream, uint64_t sequence,
                                                      uint64_t events_before, uint16_t flags)
{
    wispi_chunk_header *chunk = wispi_chunk_in(slot);
    memset(chunk, 0, sizeof *chunk);
    chunk->kind = stream ? WISPI_CHUNK_THREAD : WISPI_CHUNK_NAMES;
    chunk->flags = flags;
    chunk->process = recording->process;
    chunk->stream = stream;
    chunk->sequence = sequence;
    chunk->events_before = events_before;
    chunk->start = wispi_read_pair(recording);
    chunk->serial = WISPI_ADD(&recording->page->header.chunks, 1u);
    chunk->cursor = sizeof *chunk;
    return chunk;
}

WISPI_INTERNAL void wispi_slot_publish(wispi_slot *slot)
{
    wispi_chunk_header *chunk = wispi_chunk_in(slot);
    chunk->check = wispi_chunk_check(chunk);
    WISPI_RELEASE(&chunk->magic, WISPI_CHUNK_MAGIC);
}

WISPI_INTERNAL bool wispi_slot_from_ring(wispi_recording *recording, wispi_slot *slot,
                                         uint32_t owner)
{
    if (wispi_take_segment(recording, owner, slot))
        return true;
    wispi_warn_of_loss("the ring is too small for so many threads and names");
    return false;
}

WISPI_INTERNAL void wispi_slot_seal(wispi_slot *slot)
{
    if (wispi_slot_is_open(slot))
        wispi_seal(wispi_chunk_in(slot), wispi_chunk_in(slot) + 1);
}

WISPI_INTERNAL void wispi_slot_unmap(wispi_slot *slot)
{
    if (slot->bytes && !slot->is_segment)
        wispi_os_free(slot->bytes, slot->size);
    slot->bytes = NULL;
}

WISPI_INTERNAL bool wispi_slot_remap(wispi_recording *recording, wispi_slot *slot)
{
    int handle;
    if (wispi_has_sink(recording))
        slot->bytes = (unsigned char *)wispi_os_allocate(slot->size);
    else if (!wispi_file_handle(&recording->file, &handle))
        slot->bytes = (unsigned char *)wispi_os_map(handle, slot->offset, slot->size);
    return slot->bytes != NULL;
}

WISPI_INTERNAL bool wispi_slot_replace(wispi_recording *recording, wispi_slot *slot, uint32_t size)
{
    wispi_slot fresh = {NULL, 0, size, false};
    uint64_t retry_at = WISPI_LOAD(&recording->retry_at);
    int error = 0;
    if (retry_at && wispi_os_monotonic_ns() < retry_at)
        return false;
    if (!wispi_has_sink(recording))
        error = wispi_file_append(&recording->file, NULL, size, WISPI_PAGE, &fresh.offset);
    if (error || !wispi_slot_remap(recording, &fresh)) {
        /* A thread that only wanted a larger slot goes on in its own, and holds up no other. */
        if (slot->bytes && recording->names.bytes != slot->bytes)
            return false;
        wispi_warn_of_loss(wispi_append_error_text(error ? error : ENOMEM));
        WISPI_STORE(&recording->retry_at, wispi_os_monotonic_ns() + WISPI_RETRY_NS);
        return false;
    }
    wispi_slot_mark(&fresh);
    wispi_slot_seal(slot);
    wispi_slot_unmap(slot);
    *slot = fresh;
    return true;
}

WISPI_INTERNAL bool wispi_slot_flush(wispi_recording *recording, wispi_slot *slot)
{
    wispi_chunk_header *chunk;
    uint64_t offset;
    int error;
    if (!wispi_slot_is_open(slot))
        return true;
    chunk = wispi_chunk_in(slot);
    if (wispi_has_sink(recording)) {
        if (!wispi_sink_deliver(recording, chunk))
            return false;
    } else {
        wispi_slot_seal(slot);
        error = wispi_file_append(&recording->file, chunk, wispi_used(chunk->cursor),
                                  WISPI_CHUNK_ALIGNMENT, &offset);
        if (error) {
            wispi_warn_of_loss(wispi_append_error_text(error));
            return false;
        }
    }
    wispi_slot_empty(slot);
    return true;
}
