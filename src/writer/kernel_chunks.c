#include "writer/kernel_chunks.h"

#include "base/memory.h"
#include "recorder/storage/ring.h"

enum { FULL_CHUNK = 64 * 1024, MAX_VALUES = 8 };

void count_lost(kernel_chunks *writer, uint64_t events)
{
    WISPI_ADD(&writer->names->recording->page->header.lost, events);
    writer->lost += events;
}

/* Its serial comes after its names are written, so a reader of the live file has those too. */
static wispi_chunk_header header_of(const kernel_chunks *writer)
{
    wispi_chunk_header header = {.kind = WISPI_CHUNK_KERNEL,
                                 .stream = WISPI_KERNEL_STREAM,
                                 .sequence = writer->sequence,
                                 .events_before = writer->events_before,
                                 .start.ns = writer->start_ns,
                                 .serial =
                                     WISPI_ADD(&writer->names->recording->page->header.chunks, 1u),
                                 .cursor = sizeof header};
    header.check = wispi_chunk_check(&header);
    return header;
}

static uint64_t cursor_of(const kernel_chunks *writer)
{
    return (uint64_t)writer->events << 32 | writer->chunk.count;
}

static bool append_to_file(kernel_chunks *writer)
{
    wispi_chunk_header *header = writer->chunk.items;
    uint64_t offset;
    *header = header_of(writer);
    header->magic = WISPI_CHUNK_MAGIC;
    header->cursor = cursor_of(writer);
    wispi_seal(header, header + 1);
    return !wispi_file_append(&writer->names->recording->file, header,
                              (uint32_t)writer->chunk.count, WISPI_CHUNK_ALIGNMENT, &offset);
}

static bool copy_to_ring(kernel_chunks *writer)
{
    wispi_recording *recording = writer->names->recording;
    if (!writer->owner && recording->owner)
        writer->owner = wispi_add_owner(recording, recording->owner);
    if (!writer->slot.bytes) {
        if (!wispi_take_segment(recording, writer->owner, &writer->slot))
            return false;
        *wispi_chunk_in(&writer->slot) = header_of(writer);
        wispi_slot_publish(&writer->slot);
    }
    wispi_chunk_header *chunk = wispi_chunk_in(&writer->slot);
    size_t used = WISPI_MIN(wispi_used(chunk->cursor), writer->chunk.count);
    memcpy((char *)chunk + used, (char *)writer->chunk.items + used, writer->chunk.count - used);
    WISPI_RELEASE(&chunk->cursor, cursor_of(writer));
    return true;
}

/* Once any names are lost, later events could not be read. */
static void end_chunk(kernel_chunks *writer)
{
    wispi_recording *recording = writer->names->recording;
    if (!writer->events)
        return;
    if (flush_names(writer->names) ||
        !(wispi_is_ring(recording) ? copy_to_ring(writer) : append_to_file(writer))) {
        count_lost(writer, writer->events);
    } else {
        writer->sequence++;
        writer->events_before += writer->events;
    }
    wispi_slot_seal(&writer->slot);
    wispi_give_up_segment(recording, &writer->slot);
    writer->events = 0;
}

void flush_kernel_chunk(kernel_chunks *writer)
{
    if (!wispi_is_ring(writer->names->recording))
        end_chunk(writer);
    else if (writer->events && !flush_names(writer->names))
        copy_to_ring(writer);
}

void add_kernel_event(kernel_chunks *writer, uint64_t ns, wispi_raw_event event)
{
    const wispi_recording *recording = writer->names->recording;
    size_t room = wispi_is_ring(recording)
                      ? recording->segment_size - WISPI_LABELS_SLOT - WISPI_SLOT_HEAD
                      : FULL_CHUNK;
    wispi_array *chunk = &writer->chunk;
    wispi_value values[MAX_VALUES];
    uint32_t count = 0;
    while (count < MAX_VALUES && event.values.at < event.values.end && *event.values.at)
        values[count++] = wispi_take_value(&event.values);
    size_t bound = wispi_event_bound(values, count, WISP_MAX_TEXT);
    if (chunk->count + bound > room)
        end_chunk(writer);
    ns = WISPI_MAX(ns, writer->last_ns);
    if (!writer->events++) {
        writer->start_ns = writer->last_ns = ns;
        chunk->count = sizeof(wispi_chunk_header);
    }
    wispi_reserve(chunk, chunk->count + bound);
    chunk->count += wispi_encode((unsigned char *)chunk->items + chunk->count, event.kind,
                                 ns - writer->last_ns, event.site, values, count, WISP_MAX_TEXT);
    writer->last_ns = ns;
}

void close_kernel_chunks(kernel_chunks *writer)
{
    end_chunk(writer);
    wispi_array_free(&writer->chunk);
}
