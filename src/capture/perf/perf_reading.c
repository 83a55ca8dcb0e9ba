/* Takes the kernel's records from the cores' rings, in time order. */
#include "base/memory.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include "capture/perf/perf_rings.h"

#include <poll.h>

/* Records are whole words, so no word wraps round. */
static const void *word_at(const perf_rings *all, const perf_ring *ring, uint64_t position)
{
    return (const char *)ring->control + all->page_size + (position & (all->ring_size - 1));
}

static perf_origin next_origin(const perf_rings *all, const perf_ring *ring)
{
    const struct perf_event_header *header = word_at(all, ring, ring->tail);
    uint64_t at =
        ring->tail +
        (header->type == PERF_RECORD_SAMPLE ? sizeof *header : header->size - sizeof(perf_origin));
    const uint32_t *ids = word_at(all, ring, at);
    return (perf_origin){ids[0], ids[1], *(const uint64_t *)word_at(all, ring, at + 8)};
}

static const struct perf_event_header *next_record(perf_rings *all, const perf_ring *ring)
{
    const struct perf_event_header *header = word_at(all, ring, ring->tail);
    size_t before_end = all->ring_size - (ring->tail & (all->ring_size - 1));
    if (header->size <= before_end)
        return header;
    wispi_reserve(&all->unwrapped, header->size);
    memcpy(all->unwrapped.items, header, before_end);
    memcpy((char *)all->unwrapped.items + before_end, word_at(all, ring, 0),
           header->size - before_end);
    return all->unwrapped.items;
}

static void queue_ring(perf_rings *all, const perf_ring *ring)
{
    if (ring->tail < ring->head)
        wispi_heap_push(&all->heap, next_origin(all, ring).ns, 0,
                        (uint64_t)(ring - (perf_ring *)all->rings.items));
}

static void look_at_head(const perf_rings *all, perf_ring *ring)
{
    uint64_t head = WISPI_ACQUIRE(&ring->control->data_head);
    uint64_t largest_record = all->event.sample_stack_user + 2 * all->page_size;
    if (head != ring->head)
        ring->may_be_full = head - ring->earlier_tail + largest_record > all->ring_size;
    ring->earlier_tail = ring->tail;
    ring->head = head;
}

/* Whatever led up to a record that a first look finds, on any core, is there at a second look. */
void drain_perf_rings(perf_rings *all, perf_visitor *visit, void *context)
{
    size_t rings_due = 0;
    all->heap.count = 0;
    EACH (perf_ring, ring, all->rings) {
        ring->due = WISPI_ACQUIRE(&ring->control->data_head);
        rings_due += ring->tail < ring->due;
    }
    EACH (perf_ring, ring, all->rings) {
        look_at_head(all, ring);
        queue_ring(all, ring);
    }
    while (rings_due) {
        perf_ring *ring = WISPI_AT(perf_ring, all->rings, wispi_heap_pop(&all->heap).item);
        const struct perf_event_header *record = next_record(all, ring);
        visit(context, record, next_origin(all, ring), ring->core);
        ring->tail += record->size;
        rings_due -= ring->tail == ring->due;
        WISPI_RELEASE(&ring->control->data_tail, ring->tail);
        queue_ring(all, ring);
    }
}

bool await_perf_records(perf_rings *all, uint64_t ns)
{
    enum { SECOND = 1000000000 };
    return ppoll(all->polled.items, all->polled.count,
                 &(struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)}, NULL) > 0;
}

#endif
