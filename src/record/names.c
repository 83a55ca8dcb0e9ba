/* The names stream: what a process says about itself, its sites and its threads. It is apart from
 * the events, so that a reader knows every name before it reads any. */
#include "record/recording.h"

WISPI_PRIVATE bool wispi_next_names_chunk(wispi_recording *recording, uint32_t needed)
{
    wispi_slot *slot = &recording->names;
    wispi_chunk_header header;
    bool is_open = wispi_slot_is_open(slot);
    uint32_t size = is_open ? WISPI_MIN(slot->size * 4, (uint32_t)WISPI_LARGEST_NAMES_SLOT)
                            : (uint32_t)WISPI_SMALL_SLOT;
    if (wispi_has_sink(recording)) {
        if (slot->bytes ? !wispi_slot_flush(recording, slot)
                        : !wispi_slot_replace(recording, slot, WISPI_LARGEST_NAMES_SLOT))
            return false;
    } else {
        while (size < WISPI_SLOT_HEAD + sizeof header + needed)
            size *= 4;
        if (!wispi_slot_replace(recording, slot, size))
            return false;
    }
    memset(&header, 0, sizeof header);
    header.kind = WISPI_CHUNK_NAMES;
    header.process = recording->process;
    header.sequence = recording->names_sequence++;
    header.start = wispi_read_pair(recording);
    wispi_slot_open(slot, &header);
    return true;
}

WISPI_INTERNAL bool wispi_write_name(wispi_recording *recording, uint32_t kind, uint32_t site,
                                     const wispi_value *values, uint32_t count)
{
    enum { text_limit = 3 * WISP_MAX_TEXT }; /* A name, a file and a category. */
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

WISPI_INTERNAL void wispi_write_process(wispi_recording *recording)
{
    char bytes[1024];
    wispi_builder arguments = wispi_build(bytes, sizeof bytes);
    wispi_value values[4];
    wispi_os_command_line(&arguments);
    values[0] = wispi_uint(wispi_os_process_id());
    values[1] = wispi_uint(wispi_os_parent_id());
    values[2] = wispi_text(bytes, arguments.size);
    if (arguments.size == sizeof bytes - 1)
        values[2].type |= WISPI_CUT;
    values[3] = wispi_uint(wispi_measure_events(recording));
    wispi_write_name(recording, WISPI_PROCESS, 0, values, WISPI_COUNT(values));
}

WISPI_INTERNAL void wispi_write_process_end(wispi_recording *recording, uint32_t why)
{
    wispi_pair now = wispi_read_pair(recording);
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
