/* Moves a thread to the next cell of a ring without a system call, and so with signals unblocked.
 *
 * A handler that interrupts writes a nested chunk, which takes the stream's next number and counts
 * the events before it. So the new chunk is made ready aside, and one atomic step gives it its
 * number and marks the stream as turning. What follows that step may be done twice. */
#include "recorder/core/process.h"

WISPI_INTERNAL uint64_t wispi_events_so_far(const wispi_stream *stream)
{
    const wispi_stream *root = stream->root;
    uint64_t events = root->closed_events;
    for (; stream->outer; stream = stream->outer)
        events += wispi_events(stream->writer.cursor);
    if (WISPI_LOAD(&root->next_sequence) & WISPI_TURNING)
        return events + root->turned_events_next;
    return events + root->turned_events + wispi_events(root->writer.cursor);
}

WISPI_PRIVATE void wispi_finish_turn(wispi_stream *root)
{
    wispi_slot next = root->next_slot;
    if (!(WISPI_LOAD(&root->next_sequence) & WISPI_TURNING))
        return;
    wispi_slot_publish(&next);
    if (root->slot.bytes != next.bytes)
        wispi_give_up_cell(root->recording, &root->slot);
    root->slot.size = next.size;
    WISPI_BARRIER();
    root->slot.bytes = next.bytes;
    root->turned_events = root->turned_events_next;
    wispi_write_into(root);
    WISPI_ADD(&root->next_sequence, 0 - WISPI_TURNING);
    root->next_slot.bytes = NULL;
}

WISPI_PRIVATE bool wispi_try_turn(wispi_stream *root)
{
    uint64_t sequence = WISPI_LOAD(&root->next_sequence);
    wispi_chunk_header *full = (wispi_chunk_header *)(void *)root->writer.chunk;
    if (root->outer || !full || full->sequence + 1 != sequence || WISPI_LOAD(&root->interrupted) ||
        (!root->next_slot.bytes &&
         !wispi_take_cell(root->recording, root->owner, &root->next_slot)))
        return false;
    wispi_slot_seal(&root->slot);
    wispi_prepare_chunk(root, &root->next_slot, sequence);
    root->turned_events_next = root->turned_events + wispi_events(root->writer.cursor);
    if (!WISPI_CAS(&root->next_sequence, &sequence, (sequence + 1) | WISPI_TURNING)) {
        WISPI_STORE(&full->seal, 0u);
        return false;
    }
    wispi_finish_turn(root);
    return true;
}

WISPI_INTERNAL bool wispi_turn(wispi_stream *root)
{
    bool turned;
    root->in_turn = true;
    WISPI_BARRIER();
    turned = wispi_try_turn(root);
    WISPI_BARRIER();
    root->in_turn = false;
    return turned;
}

WISPI_PRIVATE bool wispi_holds_cell(const wispi_stream *root, const wispi_slot *cell)
{
    const wispi_stream *stream = root;
    while (stream && stream->slot.bytes != cell->bytes)
        stream = stream->nested;
    return stream || root->next_slot.bytes == cell->bytes;
}

WISPI_INTERNAL void wispi_mend_turn(wispi_stream *root)
{
    uint32_t i;
    wispi_finish_turn(root);
    if (root->next_slot.bytes == root->slot.bytes)
        root->next_slot.bytes = NULL;
    for (i = 0; root->in_turn && root->owner && i < root->recording->cell_count; i++) {
        wispi_slot cell = wispi_open_cell_of(root->recording, root->owner, i);
        if (cell.bytes && !wispi_holds_cell(root, &cell))
            wispi_give_up_cell(root->recording, &cell);
    }
    root->in_turn = false;
}
