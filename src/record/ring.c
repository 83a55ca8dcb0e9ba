/* Who has which cell of a ring. An owner's chunks are always taken oldest first. */
#include "record/ring.h"

enum { WISPI_CELL_FREE, WISPI_CELL_OPEN, WISPI_CELL_CLOSED };

/* A cell's state: one of the above, its owner, and once closed its place among the owner's. */
WISPI_INLINE uint64_t wispi_cell_state(uint32_t phase, uint32_t owner, uint32_t place)
{
    return (uint64_t)place << 32 | owner << 2 | phase;
}

WISPI_PRIVATE wispi_slot wispi_slot_in_cell(const wispi_recording *recording, uint32_t cell,
                                            uint32_t start, uint32_t end)
{
    wispi_slot slot = {NULL, 0, end - start, true};
    slot.bytes = recording->cells + (size_t)cell * recording->page->ring.cell_size + start;
    return slot;
}

WISPI_INTERNAL wispi_slot wispi_labels_slot(const wispi_recording *recording, uint32_t owner)
{
    return wispi_slot_in_cell(recording, owner - 1, 0, WISPI_LABELS_SLOT);
}

WISPI_PRIVATE wispi_slot wispi_chunk_slot(const wispi_recording *recording, uint32_t cell)
{
    return wispi_slot_in_cell(recording, cell, WISPI_LABELS_SLOT, recording->page->ring.cell_size);
}

WISPI_PRIVATE uint64_t *wispi_state_of(const wispi_slot *slot)
{
    return (uint64_t *)(void *)(slot->bytes + sizeof(wispi_slot_header));
}

WISPI_PRIVATE wispi_ring_owner *wispi_owner(const wispi_recording *recording, uint32_t owner)
{
    return (wispi_ring_owner *)(void *)(wispi_labels_slot(recording, owner).bytes +
                                        sizeof(wispi_slot_header));
}

/* With its last cell, the count of an owner's events passes to the file's header. */
WISPI_PRIVATE void wispi_release_owner(wispi_recording *recording, uint32_t number)
{
    wispi_ring_owner *owner = wispi_owner(recording, number);
    wispi_slot labels = wispi_labels_slot(recording, number);
    wispi_ring *ring = &recording->page->ring;
    if (WISPI_ADD(&owner->holds, UINT32_MAX) != 1)
        return;
    WISPI_ADD(&recording->page->header.lost, WISPI_LOAD(&owner->events));
    wispi_slot_empty(&labels);
    if (WISPI_LOAD(&owner->process))
        WISPI_ADD(&wispi_owner(recording, WISPI_LOAD(&owner->process))->threads, UINT32_MAX);
    WISPI_ADD(&ring->owners, UINT32_MAX);
    WISPI_STORE(&ring->next_owner, number - 1);
    WISPI_RELEASE(&owner->holds, 0u);
}

/* All owners' shares come to five sixths of the ring at most. Names outlast their threads. */
WISPI_PRIVATE bool wispi_is_protected(const wispi_ring *ring, const wispi_ring_owner *owner,
                                      bool has_share)
{
    uint32_t kept = WISPI_LOAD(&owner->closed) - WISPI_LOAD(&owner->taken);
    bool is_alive = WISPI_LOAD(&owner->is_alive);
    if (!WISPI_LOAD(&owner->process))
        return is_alive || WISPI_LOAD(&owner->threads);
    return has_share &&
           ((uint64_t)kept * WISPI_LOAD(&ring->owners) <= ring->cells * 2 / 3 ||
            (is_alive && (uint64_t)kept * WISPI_LOAD(&ring->live_owners) <= ring->cells / 6));
}

WISPI_PRIVATE bool wispi_seize(wispi_recording *recording, wispi_slot *slot, uint32_t owner,
                               bool keeps_shares)
{
    uint64_t state = WISPI_ACQUIRE(wispi_state_of(slot));
    uint64_t ours = wispi_cell_state(WISPI_CELL_OPEN, owner, 0);
    uint32_t victim = (uint32_t)state >> 2, place = (uint32_t)(state >> 32);
    if (state == WISPI_CELL_FREE) {
        wispi_slot_mark(slot);
        return WISPI_CAS(wispi_state_of(slot), &state, ours);
    }
    if ((state & 3) != WISPI_CELL_CLOSED ||
        wispi_is_protected(&recording->page->ring, wispi_owner(recording, victim), keeps_shares) ||
        !WISPI_CAS(&wispi_owner(recording, victim)->taken, &place, place + 1))
        return false;
    WISPI_STORE(wispi_state_of(slot), ours);
    wispi_slot_empty(slot);
    wispi_release_owner(recording, victim);
    return true;
}

/* After one fruitless lap, shares no longer count. */
WISPI_PRIVATE bool wispi_seize_next(wispi_recording *recording, uint32_t owner, wispi_slot *slot)
{
    wispi_ring *ring = &recording->page->ring;
    uint32_t step;
    for (step = 0; step < 3 * ring->cells; step++) {
        wispi_slot next =
            wispi_chunk_slot(recording, (WISPI_ADD(&ring->hand, 1u) - 1) % ring->cells);
        if (wispi_seize(recording, &next, owner, step < ring->cells)) {
            *slot = next;
            return true;
        }
    }
    return false;
}

WISPI_INTERNAL bool wispi_take_cell(wispi_recording *recording, uint32_t number, wispi_slot *slot)
{
    wispi_ring_owner *owner = number ? wispi_owner(recording, number) : NULL;
    if (!owner ||
        (!WISPI_LOAD(&owner->process) &&
         WISPI_LOAD(&owner->holds) > recording->page->ring.cells / 2) ||
        !wispi_seize_next(recording, number, slot))
        return false;
    WISPI_ADD(&owner->holds, 1u);
    return true;
}

WISPI_INTERNAL void wispi_give_up_cell(wispi_recording *recording, wispi_slot *given)
{
    wispi_slot slot = *given;
    const wispi_chunk_header *chunk;
    wispi_ring_owner *owner;
    uint32_t number;
    if (!slot.bytes)
        return;
    given->bytes = NULL;
    given->size = 0;
    WISPI_BARRIER();
    number = (uint32_t)WISPI_LOAD(wispi_state_of(&slot)) >> 2;
    owner = wispi_owner(recording, number);
    chunk = wispi_chunk_in(&slot);
    if (!wispi_slot_is_open(&slot)) {
        WISPI_RELEASE(wispi_state_of(&slot), (uint64_t)WISPI_CELL_FREE);
        wispi_release_owner(recording, number);
        return;
    }
    if (chunk->events_before + wispi_events(chunk->cursor) > WISPI_LOAD(&owner->events))
        WISPI_STORE(&owner->events, chunk->events_before + wispi_events(chunk->cursor));
    WISPI_RELEASE(wispi_state_of(&slot),
                  wispi_cell_state(WISPI_CELL_CLOSED, number, WISPI_ADD(&owner->closed, 1u) - 1));
}

/* It holds once for being in use, once for being alive, and once for each cell. */
WISPI_PRIVATE bool wispi_claim_owner(wispi_recording *recording, uint32_t number, uint32_t process)
{
    wispi_ring_owner *owner = wispi_owner(recording, number);
    wispi_slot labels = wispi_labels_slot(recording, number);
    uint32_t unused = 0;
    if (WISPI_LOAD(&owner->holds))
        return false;
    wispi_slot_mark(&labels);
    if (!WISPI_CAS(&owner->holds, &unused, 2u))
        return false;
    WISPI_STORE(&owner->events, UINT64_C(0));
    WISPI_STORE(&owner->process, process);
    WISPI_STORE(&owner->pid, process ? 0 : wispi_os_process_id());
    if (process)
        WISPI_ADD(&wispi_owner(recording, process)->threads, 1u);
    WISPI_ADD(&recording->page->ring.owners, 1u);
    WISPI_ADD(&recording->page->ring.live_owners, 1u);
    WISPI_RELEASE(&owner->is_alive, 1u);
    return true;
}

WISPI_INTERNAL uint32_t wispi_add_owner(wispi_recording *recording, uint32_t process_owner)
{
    wispi_ring *ring = &recording->page->ring;
    uint32_t step;
    wispi_slot freed;
    for (step = 0; step < 2 * ring->cells; step++) {
        uint32_t number = (WISPI_ADD(&ring->next_owner, 1u) - 1) % ring->cells + 1;
        if (wispi_claim_owner(recording, number, process_owner))
            return number;
        if (WISPI_LOAD(&ring->owners) < ring->cells)
            continue;
        if (!wispi_seize_next(recording, 0, &freed))
            break;
        WISPI_RELEASE(wispi_state_of(&freed), (uint64_t)WISPI_CELL_FREE);
    }
    return 0;
}

WISPI_INTERNAL void wispi_end_owner(wispi_recording *recording, uint32_t owner)
{
    if (owner && WISPI_SWAP(&wispi_owner(recording, owner)->is_alive, 0u)) {
        WISPI_ADD(&recording->page->ring.live_owners, UINT32_MAX);
        wispi_release_owner(recording, owner);
    }
}

WISPI_PRIVATE bool wispi_belongs_to(const wispi_recording *recording, uint32_t owner,
                                    uint32_t process)
{
    return owner == process ||
           (owner && WISPI_LOAD(&wispi_owner(recording, owner)->process) == process);
}

WISPI_PRIVATE void wispi_bury_process(wispi_recording *recording, uint32_t process)
{
    uint32_t cells = recording->page->ring.cells, i;
    for (i = 0; i < cells; i++) {
        wispi_slot slot = wispi_chunk_slot(recording, i);
        uint64_t state = WISPI_ACQUIRE(wispi_state_of(&slot));
        if ((state & 3) == WISPI_CELL_OPEN &&
            wispi_belongs_to(recording, (uint32_t)state >> 2, process))
            wispi_give_up_cell(recording, &slot);
    }
    for (i = 1; i <= cells; i++)
        if (i != process && WISPI_ACQUIRE(&wispi_owner(recording, i)->is_alive) &&
            wispi_belongs_to(recording, i, process))
            wispi_end_owner(recording, i);
    wispi_end_owner(recording, process);
}

WISPI_INTERNAL void wispi_sweep_ring(wispi_recording *recording)
{
    const wispi_ring *ring = &recording->page->ring;
    uint64_t ours = wispi_os_process_id();
    uint32_t i;
    /* It reads the whole ring, so it waits until the dead could be holding much of it. */
    for (i = 1; i <= ring->cells && WISPI_LOAD(&ring->live_owners) > ring->cells / 16; i++) {
        wispi_ring_owner *owner = wispi_owner(recording, i);
        uint64_t pid = WISPI_ACQUIRE(&owner->is_alive) ? WISPI_LOAD(&owner->pid) : 0;
        if (pid && i != recording->owner && (pid == ours || !wispi_os_is_running(pid)) &&
            WISPI_CAS(&owner->pid, &pid, UINT64_C(0)))
            wispi_bury_process(recording, i);
    }
}
