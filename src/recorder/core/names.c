/* The names stream: what a process says about itself, its sites and its threads. It is apart from
 * the events, so that a reader knows every name before it reads any. */
#include "recorder/storage/ring.h"

WISPI_PRIVATE bool wispi_next_names_chunk(wispi_recording *recording, uint32_t needed)
{
    wispi_slot *slot = &recording->names;
    bool is_open = wispi_slot_is_open(slot);
    uint32_t size = is_open ? WISPI_MIN(slot->size * 4, (uint32_t)WISPI_LARGEST_NAMES_SLOT)
                            : (uint32_t)WISPI_SMALL_SLOT;
    if (wispi_has_sink(recording)) {
        if (slot->bytes ? !wispi_slot_flush(recording, slot)
                        : !wispi_slot_replace(recording, slot, WISPI_LARGEST_NAMES_SLOT))
            return false;
    } else if (wispi_is_ring(recording)) {
        wispi_slot next;
        if (!wispi_slot_from_ring(recording, &next, recording->owner))
            return false;
        wispi_slot_seal(slot);
        wispi_give_up_segment(recording, slot);
        *slot = next;
    } else {
        while (size < WISPI_SLOT_HEAD + sizeof(wispi_chunk_header) + needed)
            size *= 4;
        if (!wispi_slot_replace(recording, slot, size))
            return false;
    }
    wispi_slot_prepare(recording, slot, 0, recording->names_sequence++, 0, 0);
    wispi_slot_publish(slot);
    return true;
}

WISPI_INTERNAL bool wispi_write_name(wispi_recording *recording, uint32_t kind, uint32_t site,
                                     const wispi_value *values, uint32_t count)
{
    enum { name_file_and_category = 3 * WISP_MAX_TEXT };
    uint32_t room = wispi_is_ring(recording) ? recording->segment_size / 2 - 64 : UINT32_MAX;
    uint32_t text_limit = WISPI_MIN(room, (uint32_t)name_file_and_category);
    wispi_slot *slot = &recording->names;
    uint32_t bound = wispi_event_bound(values, count, text_limit), used;
    wispi_chunk_header *chunk;
    if ((!wispi_slot_is_open(slot) ||
         WISPI_SLOT_HEAD + wispi_used(wispi_chunk_in(slot)->cursor) + bound > slot->size) &&
        !wispi_next_names_chunk(recording, bound))
        return false;
    chunk = wispi_chunk_in(slot);
    WISPI_STORE(&chunk->seal, 0u); /* It was sealed if the program is stopped or exiting. */
    WISPI_BARRIER();
    used = wispi_used(chunk->cursor);
    used += wispi_encode((unsigned char *)chunk + used, kind, 0, site, values, count, text_limit);
    WISPI_RELEASE(&chunk->cursor, (uint64_t)used);
    return true;
}

WISPI_INTERNAL void wispi_write_process_end(wispi_recording *recording, uint32_t why)
{
    wispi_sync_point now = wispi_read_pair(recording);
    wispi_value values[4];
    values[0] = wispi_uint(now.tick);
    values[1] = wispi_uint(now.ns);
    values[2] = wispi_uint(why);
    values[3] =
        wispi_uint(recording->options.write ? WISPI_LOAD(&recording->page->header.lost) : 0);
    wispi_write_name(recording, WISPI_PROCESS_END, 0, values, WISPI_COUNT(values));
    if (!wispi_has_sink(recording))
        wispi_slot_seal(&recording->names);
}
