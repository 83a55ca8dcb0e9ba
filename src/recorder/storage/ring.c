/* Who has which segment of a ring. An owner's chunks are always taken oldest first.
 *
 * A kill or a siglongjmp may come between any two steps, so each leaves a state that another can
 * finish. The counts of owners and threads err upwards, and a sweep corrects them. */
#include "recorder/storage/ring.h"

enum { WISPI_SEGMENT_FREE, WISPI_SEGMENT_OPEN, WISPI_SEGMENT_CLOSED };

/* An owner's use. Any other is twice the id of the process that is moving it between these. */
enum { WISPI_VACANT, WISPI_IN_USE };

/* In the place of an open segment that may still have its last owner's chunk. */
enum { WISPI_UNEMPTIED = 1 };

/* A segment's state: one of the above, its owner, and once closed its place among the owner's. */
WISPI_INLINE uint64_t wispi_segment_state(uint32_t phase, uint32_t owner, uint32_t place)
{
    return (uint64_t)place << 32 | owner << 2 | phase;
}

WISPI_PRIVATE wispi_slot wispi_slot_in_segment(const wispi_recording *recording, uint32_t segment,
                                               uint32_t start, uint32_t end)
{
    wispi_slot slot = {NULL, 0, end - start, true};
    slot.bytes = recording->segments + (size_t)segment * recording->segment_size + start;
    return slot;
}

WISPI_INTERNAL wispi_slot wispi_labels_slot(const wispi_recording *recording, uint32_t owner)
{
    return wispi_slot_in_segment(recording, owner - 1, 0, WISPI_LABELS_SLOT);
}

WISPI_PRIVATE wispi_slot wispi_chunk_slot(const wispi_recording *recording, uint32_t segment)
{
    return wispi_slot_in_segment(recording, segment, WISPI_LABELS_SLOT, recording->segment_size);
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

WISPI_PRIVATE bool wispi_take_charge(const wispi_recording *recording, wispi_ring_owner *owner,
                                     uint32_t use)
{
    uint64_t pid = recording->owner ? WISPI_LOAD(&wispi_owner(recording, recording->owner)->pid)
                                    : wispi_os_process_id();
    return WISPI_CAS(&owner->use, &use, (uint32_t)pid * 2);
}

WISPI_PRIVATE uint32_t wispi_kept_segments(const wispi_ring_owner *owner)
{
    uint32_t taken = WISPI_ACQUIRE(&owner->taken);
    return WISPI_LOAD(&owner->closed) - taken;
}

WISPI_PRIVATE bool wispi_is_needed(const wispi_ring_owner *owner)
{
    return WISPI_ACQUIRE(&owner->is_alive) || (int32_t)WISPI_LOAD(&owner->threads) > 0;
}

/* By whoever has taken charge. The count of the owner's events passes to the file's header. */
WISPI_PRIVATE void wispi_settle_owner(wispi_recording *recording, uint32_t number)
{
    wispi_ring_owner *owner = wispi_owner(recording, number);
    wispi_slot labels = wispi_labels_slot(recording, number);
    uint32_t process;
    if (wispi_is_needed(owner) || wispi_kept_segments(owner)) {
        WISPI_RELEASE(&owner->use, (uint32_t)WISPI_IN_USE);
        return;
    }
    WISPI_ADD(&recording->page->header.lost, WISPI_SWAP(&owner->events, UINT64_C(0)));
    wispi_slot_empty(&labels);
    process = WISPI_SWAP(&owner->process, 0u);
    if (process)
        WISPI_ADD(&wispi_owner(recording, process)->threads, UINT32_MAX);
    WISPI_STORE(&recording->page->ring.next_owner, number - 1);
    WISPI_RELEASE(&owner->use, (uint32_t)WISPI_VACANT);
    WISPI_ADD(&recording->page->ring.owners, UINT32_MAX);
}

WISPI_PRIVATE void wispi_release_if_done(wispi_recording *recording, uint32_t number)
{
    wispi_ring_owner *owner = wispi_owner(recording, number);
    if (WISPI_LOAD(&owner->use) == WISPI_IN_USE && !wispi_is_needed(owner) &&
        !wispi_kept_segments(owner) && wispi_take_charge(recording, owner, WISPI_IN_USE))
        wispi_settle_owner(recording, number);
}

/* Moves a count past this place, unless another has. */
WISPI_PRIVATE void wispi_count_past(uint32_t *count, uint32_t place)
{
    if (WISPI_LOAD(count) == place)
        (void)WISPI_CAS(count, &place, place + 1);
}

/* All owners' shares come to five sixths of the ring at most. Names outlast their threads. */
WISPI_PRIVATE bool wispi_is_protected(const wispi_ring *ring, const wispi_ring_owner *owner,
                                      bool has_share)
{
    uint32_t kept = wispi_kept_segments(owner);
    bool is_alive = WISPI_LOAD(&owner->is_alive);
    if (!WISPI_LOAD(&owner->process))
        return wispi_is_needed(owner);
    return has_share &&
           ((uint64_t)kept * WISPI_LOAD(&ring->owners) <= ring->segments * 2 / 3 ||
            (is_alive && (uint64_t)kept * WISPI_LOAD(&ring->live_owners) <= ring->segments / 6));
}

/* A closed segment is anyone's once its owner's count of taken segments has passed its place. */
WISPI_PRIVATE bool wispi_evict(const wispi_ring *ring, wispi_ring_owner *victim, uint32_t place,
                               bool keeps_shares)
{
    int32_t older = (int32_t)(place - WISPI_ACQUIRE(&victim->taken));
    if (older)
        return older < 0;
    wispi_count_past(&victim->closed, place);
    if (wispi_is_protected(ring, victim, keeps_shares))
        return false;
    wispi_count_past(&victim->taken, place);
    return true;
}

WISPI_PRIVATE bool wispi_seize(wispi_recording *recording, wispi_slot *slot, uint32_t owner,
                               bool keeps_shares)
{
    uint64_t state = WISPI_ACQUIRE(wispi_state_of(slot));
    uint32_t victim = (uint32_t)state >> 2;
    if (state == WISPI_SEGMENT_FREE)
        wispi_slot_mark(slot);
    else if ((state & 3) != WISPI_SEGMENT_CLOSED ||
             !wispi_evict(&recording->page->ring, wispi_owner(recording, victim),
                          (uint32_t)(state >> 32), keeps_shares))
        return false;
    if (!WISPI_CAS(wispi_state_of(slot), &state,
                   wispi_segment_state(WISPI_SEGMENT_OPEN, owner, WISPI_UNEMPTIED)))
        return false;
    wispi_slot_empty(slot);
    WISPI_RELEASE(wispi_state_of(slot), wispi_segment_state(WISPI_SEGMENT_OPEN, owner, 0));
    if (victim)
        wispi_release_if_done(recording, victim);
    return true;
}

/* After one fruitless lap, shares no longer count. */
WISPI_PRIVATE bool wispi_seize_next(wispi_recording *recording, uint32_t owner, wispi_slot *slot)
{
    wispi_ring *ring = &recording->page->ring;
    uint32_t step;
    for (step = 0; step < 3 * ring->segments; step++) {
        wispi_slot next = wispi_chunk_slot(recording, (WISPI_ADD(&ring->hand, 1u) - 1) %
                                                          recording->segment_count);
        if (wispi_seize(recording, &next, owner, step < ring->segments)) {
            slot->size = next.size;
            slot->is_segment = true;
            WISPI_BARRIER();
            slot->bytes = next.bytes;
            return true;
        }
    }
    return false;
}

WISPI_INTERNAL bool wispi_take_segment(wispi_recording *recording, uint32_t number,
                                       wispi_slot *slot)
{
    wispi_ring_owner *owner = number ? wispi_owner(recording, number) : NULL;
    return owner &&
           (WISPI_LOAD(&owner->process) ||
            wispi_kept_segments(owner) + 1 < recording->segment_count / 2) &&
           wispi_seize_next(recording, number, slot);
}

WISPI_INTERNAL void wispi_give_up_segment(wispi_recording *recording, wispi_slot *given)
{
    wispi_slot slot = *given;
    const wispi_chunk_header *chunk;
    wispi_ring_owner *owner;
    uint64_t state;
    uint32_t place;
    if (!slot.bytes)
        return;
    given->bytes = NULL;
    given->size = 0;
    WISPI_BARRIER();
    state = WISPI_LOAD(wispi_state_of(&slot));
    if (state >> 32 == WISPI_UNEMPTIED || !wispi_slot_is_open(&slot)) {
        wispi_slot_empty(&slot);
        WISPI_RELEASE(wispi_state_of(&slot), (uint64_t)WISPI_SEGMENT_FREE);
        return;
    }
    owner = wispi_owner(recording, (uint32_t)state >> 2);
    chunk = wispi_chunk_in(&slot);
    if (chunk->events_before + wispi_events(chunk->cursor) > WISPI_LOAD(&owner->events))
        WISPI_STORE(&owner->events, chunk->events_before + wispi_events(chunk->cursor));
    /* A handler that comes between may give out the same place. Both segments then go together. */
    place = WISPI_LOAD(&owner->closed);
    WISPI_RELEASE(wispi_state_of(&slot),
                  wispi_segment_state(WISPI_SEGMENT_CLOSED, (uint32_t)state >> 2, place));
    wispi_count_past(&owner->closed, place);
}

WISPI_INTERNAL wispi_slot wispi_open_segment_of(const wispi_recording *recording, uint32_t owner,
                                                uint32_t segment)
{
    wispi_slot slot = wispi_chunk_slot(recording, segment);
    if ((uint32_t)WISPI_ACQUIRE(wispi_state_of(&slot)) !=
        wispi_segment_state(WISPI_SEGMENT_OPEN, owner, 0))
        slot.bytes = NULL;
    return slot;
}

WISPI_PRIVATE bool wispi_claim_owner(wispi_recording *recording, uint32_t number, uint32_t process)
{
    wispi_ring_owner *owner = wispi_owner(recording, number);
    wispi_slot labels = wispi_labels_slot(recording, number);
    wispi_release_if_done(recording, number);
    if (WISPI_LOAD(&owner->use))
        return false;
    wispi_slot_mark(&labels);
    if (!wispi_take_charge(recording, owner, WISPI_VACANT))
        return false;
    WISPI_ADD(&recording->page->ring.owners, 1u);
    WISPI_ADD(&recording->page->ring.live_owners, 1u);
    if (process)
        WISPI_ADD(&wispi_owner(recording, process)->threads, 1u);
    WISPI_STORE(&owner->threads, 0u);
    WISPI_STORE(&owner->process, process);
    WISPI_STORE(&owner->pid, process ? 0 : wispi_os_process_id());
    WISPI_RELEASE(&owner->is_alive, 1u);
    WISPI_RELEASE(&owner->use, (uint32_t)WISPI_IN_USE);
    return true;
}

WISPI_INTERNAL uint32_t wispi_add_owner(wispi_recording *recording, uint32_t process_owner)
{
    wispi_ring *ring = &recording->page->ring;
    uint32_t step;
    wispi_slot freed;
    for (step = 0; step < 2 * ring->segments; step++) {
        uint32_t number = (WISPI_ADD(&ring->next_owner, 1u) - 1) % recording->segment_count + 1;
        if (wispi_claim_owner(recording, number, process_owner))
            return number;
        if (step < ring->segments && WISPI_LOAD(&ring->owners) < ring->segments)
            continue;
        if (!wispi_seize_next(recording, process_owner, &freed))
            break;
        wispi_give_up_segment(recording, &freed);
    }
    return 0;
}

WISPI_INTERNAL void wispi_end_owner(wispi_recording *recording, uint32_t owner)
{
    if (owner && WISPI_SWAP(&wispi_owner(recording, owner)->is_alive, 0u)) {
        WISPI_ADD(&recording->page->ring.live_owners, UINT32_MAX);
        wispi_release_if_done(recording, owner);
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
    uint32_t segments = recording->segment_count, i;
    for (i = 0; i < segments; i++) {
        wispi_slot slot = wispi_chunk_slot(recording, i);
        uint64_t state = WISPI_ACQUIRE(wispi_state_of(&slot));
        uint32_t owner = (uint32_t)state >> 2;
        if (!wispi_belongs_to(recording, owner, process))
            continue;
        if ((state & 3) == WISPI_SEGMENT_OPEN)
            wispi_give_up_segment(recording, &slot);
        else
            wispi_count_past(&wispi_owner(recording, owner)->closed, (uint32_t)(state >> 32));
    }
    for (i = 1; i <= segments; i++)
        if (i != process && WISPI_ACQUIRE(&wispi_owner(recording, i)->is_alive) &&
            wispi_belongs_to(recording, i, process))
            wispi_end_owner(recording, i);
    wispi_end_owner(recording, process);
}

/* Corrects the counts that a kill left too high. The process's lock guards the marks. */
WISPI_PRIVATE void wispi_recount(wispi_recording *recording)
{
    static unsigned char is_deserted[WISPI_MAX_SEGMENTS + 1];
    wispi_ring *ring = &recording->page->ring;
    uint32_t old_owners = WISPI_LOAD(&ring->owners), old_live = WISPI_LOAD(&ring->live_owners);
    uint32_t segments = WISPI_MIN(ring->segments, (uint32_t)WISPI_MAX_SEGMENTS), owners = 0,
             live = 0, i;
    for (i = 1; i <= segments; i++)
        is_deserted[i] = !WISPI_ACQUIRE(&wispi_owner(recording, i)->is_alive) &&
                         WISPI_LOAD(&wispi_owner(recording, i)->threads);
    for (i = 1; i <= segments; i++) {
        const wispi_ring_owner *owner = wispi_owner(recording, i);
        uint32_t process;
        wispi_release_if_done(recording, i);
        process = WISPI_LOAD(&owner->process);
        is_deserted[process <= segments ? process : 0] = false;
        owners += WISPI_LOAD(&owner->use) != WISPI_VACANT;
        live += WISPI_LOAD(&owner->is_alive);
    }
    for (i = 1; i <= segments; i++)
        if (is_deserted[i] && !WISPI_ACQUIRE(&wispi_owner(recording, i)->is_alive))
            WISPI_STORE(&wispi_owner(recording, i)->threads, 0u);
    (void)WISPI_CAS(&ring->owners, &old_owners, owners);
    (void)WISPI_CAS(&ring->live_owners, &old_live, live);
}

WISPI_PRIVATE bool wispi_is_gone(uint64_t pid, uint64_t ours)
{
    return pid && (pid == ours || !wispi_os_is_running(pid));
}

WISPI_INTERNAL void wispi_sweep_ring(wispi_recording *recording)
{
    const wispi_ring *ring = &recording->page->ring;
    uint64_t ours = wispi_os_process_id();
    bool found_dead = false;
    uint32_t i;
    /* It reads the whole ring, so it waits until the dead could be holding much of it. */
    if (WISPI_LOAD(&ring->live_owners) <= ring->segments / 16)
        return;
    for (i = 1; i <= ring->segments; i++) {
        wispi_ring_owner *owner = wispi_owner(recording, i);
        uint32_t use = WISPI_ACQUIRE(&owner->use);
        uint64_t pid;
        if (use / 2 != ours && wispi_is_gone(use / 2, ours) &&
            wispi_take_charge(recording, owner, use))
            wispi_settle_owner(recording, i);
        /* Under our id, the burial passes to another if we are killed in turn. */
        pid = WISPI_ACQUIRE(&owner->is_alive) ? WISPI_LOAD(&owner->pid) : 0;
        if (i != recording->owner && wispi_is_gone(pid, ours) &&
            WISPI_CAS(&owner->pid, &pid, ours)) {
            wispi_bury_process(recording, i);
            found_dead = true;
        }
    }
    if (found_dead)
        wispi_recount(recording);
}
