/* Moves a thread to the next segment of a ring without a system call, and so with signals
 * unblocked.
 *
 * A handler that interrupts writes a nested chunk, which takes the stream's next number and counts
 * the events before it. So the new chunk is made ready aside, and one atomic step gives it its
 * number and marks the stream as turning. What follows that step may be done twice. */
#include "recorder/core/process.h"

/* The writer's own cursor may be an event ahead, which a kill or a jump would leave unwritten. */
WISPI_PRIVATE uint32_t wispi_published_events(const wispi_writer *writer)
{
    return writer->chunk ? wispi_events(WISPI_LOAD(wispi_published_cursor(writer->chunk))) : 0;
}

WISPI_INTERNAL uint64_t wispi_events_so_far(const wispi_stream *stream)
{
    const wispi_stream *root = stream->root;
    uint64_t events = root->closed_events;
    for (; stream->outer; stream = stream->outer)
        events += wispi_published_events(&stream->writer);
    if (WISPI_LOAD(&root->next_sequence) & WISPI_ROTATING)
        return events + root->rotated_events_next;
    return events + root->rotated_events + wispi_published_events(&root->writer);
}

WISPI_PRIVATE void wispi_finish_rotation(wispi_stream *root)
{
    wispi_slot next = root->next_slot;
    if (!(WISPI_LOAD(&root->next_sequence) & WISPI_ROTATING))
        return;
    wispi_slot_publish(&next);
    if (root->slot.bytes != next.bytes)
        wispi_give_up_segment(root->recording, &root->slot);
    root->slot.size = next.size;
    WISPI_BARRIER();
    root->slot.bytes = next.bytes;
    root->rotated_events = root->rotated_events_next;
    wispi_write_into(root);
    WISPI_ADD(&root->next_sequence, 0 - WISPI_ROTATING);
    root->next_slot.bytes = NULL;
}

WISPI_PRIVATE bool wispi_try_rotate(wispi_stream *root)
{
    uint64_t sequence = WISPI_LOAD(&root->next_sequence);
    wispi_chunk_header *full = (wispi_chunk_header *)(void *)root->writer.chunk;
    if (root->outer || !full || full->sequence + 1 != sequence || WISPI_LOAD(&root->interrupted) ||
        (!root->next_slot.bytes &&
         !wispi_take_segment(root->recording, root->owner, &root->next_slot)))
        return false;
    wispi_slot_seal(&root->slot);
    wispi_prepare_chunk(root, &root->next_slot, sequence);
    root->rotated_events_next = root->rotated_events + wispi_events(root->writer.cursor);
    if (!WISPI_CAS(&root->next_sequence, &sequence, (sequence + 1) | WISPI_ROTATING)) {
        WISPI_STORE(&full->seal, 0u);
        return false;
    }
    wispi_finish_rotation(root);
    return true;
}

WISPI_INTERNAL bool wispi_rotate(wispi_stream *root)
{
    bool turned;
    root->in_rotation = true;
    WISPI_BARRIER();
    turned = wispi_try_rotate(root);
    WISPI_BARRIER();
    root->in_rotation = false;
    return turned;
}

WISPI_PRIVATE bool wispi_holds_segment(const wispi_stream *root, const wispi_slot *segment)
{
    const wispi_stream *stream = root;
    while (stream && stream->slot.bytes != segment->bytes)
        stream = stream->nested;
    return stream || root->next_slot.bytes == segment->bytes;
}

WISPI_INTERNAL void wispi_mend_rotation(wispi_stream *root)
{
    uint32_t i;
    wispi_finish_rotation(root);
    if (root->next_slot.bytes == root->slot.bytes)
        root->next_slot.bytes = NULL;
    for (i = 0; root->in_rotation && root->owner && i < root->recording->segment_count; i++) {
        wispi_slot segment = wispi_open_segment_of(root->recording, root->owner, i);
        if (segment.bytes && !wispi_holds_segment(root, &segment))
            wispi_give_up_segment(root->recording, &segment);
    }
    root->in_rotation = false;
}
