#include "model/heap/blocks.h"

#include "base/memory.h"
#include "load/facts.h"

#include <math.h>
#include <stdlib.h>

/* Times can put close events of different threads in the wrong order, so events wait in a ring,
 * where they are sorted by tick. That also gives time to fetch their blocks from memory. */
enum { RING = 4096, BATCH = 256, SLOT_LEAD = 48, RECORD_LEAD = 16, RECENT = 1 << 15 };

/* Ticks can mislead too: a coarse clock gives equal ones, and a processor may read its clock before
 * it has the address from another thread. Events this close may change places if that makes them
 * fit. */
enum { CLOSE_NS = 2000, CLOSE_EVENTS = 256 };

typedef enum { ALLOCATES, FREES, UNDOES } block_action;

typedef struct block_event {
    uint64_t tick, address;
    int64_t time;
    uint32_t low_size, origin, heap, hash, track;
    unsigned char action;
    bool is_chosen;
    bool stands_in; /* A free that took a later block, since another thread's took its own. */
} block_event;

/* All of an origin but its stack. It is interned, so it has no padding. */
typedef struct block_context {
    uint32_t track, site, span, high_size, is_chosen;
} block_context;

typedef struct block_track {
    uint32_t process, source;
    uint32_t site, heap; /* Of its last event. The heap is plus one. */
    block_context context;
    uint32_t context_number; /* Plus one. */
    uint64_t last_search;
    bool can_revive;
    live_block freed;
    int64_t freed_at;
} block_track;

void open_blocks(block_reader *reader, const trace_filter *filter, const char *activity)
{
    const wispi_trace *trace = filter->trace;
    *reader = (block_reader){.ring = allocate(RING, sizeof(block_event)),
                             .recent = allocate(RECENT, sizeof(wispi_map_entry)),
                             .tracks = allocate(trace->tracks.count, sizeof(block_track))};
    for (size_t i = 0; i < trace->tracks.count; i++) {
        reader->tracks[i].process = wispi_track_at(trace, i)->process;
        reader->tracks[i].source = wispi_process_at(trace, reader->tracks[i].process)->source;
    }
    open_block_table(&reader->live);
    open_enclosing(&reader->events, filter, activity);
}

void close_blocks(block_reader *reader)
{
    close_enclosing(&reader->events);
    close_block_table(&reader->live);
    wispi_array_free(&reader->mapped.nodes);
    wispi_array_free(&reader->parts);
    wispi_array_free(&reader->freed_later);
    wispi_array_free(&reader->heaps);
    wispi_array_free(&reader->origins);
    wispi_map_free(&reader->heap_numbers);
    wispi_map_free(&reader->origin_numbers);
    wispi_strings_free(&reader->contexts);
    free(reader->ring);
    free(reader->recent);
    free(reader->tracks);
}

/* ---- Into the ring ---- */

static block_event *waiting(const block_reader *reader, size_t place)
{
    return reader->ring + place % RING;
}

static block_heap describe_heap(const wispi_trace *trace, uint32_t process, uint32_t site)
{
    const wispi_site_info *pool = wispi_site_at(trace, site);
    const wispi_source *source = wispi_source_of(trace, process);
    block_heap heap = {process, pool->name, .end = INT64_MAX};
    if (!(pool->flags & WISPI_SITE_PROBE))
        return heap;
    heap.is_mmap = wispi_same(wispi_trace_string(trace, pool->name), wispi_c_string("mmap"));
    heap.is_malloc = !heap.is_mmap;
    if (heap.is_malloc && source->header.gaps & WISPI_GAP_SAMPLED)
        heap.sample_size = (uint32_t)number_for_file(trace, process, WISPI_HEAP_SAMPLE_FACT);
    heap.end = time_in_fact(trace, process, WISPI_HEAP_END_FACT);
    return heap;
}

static uint32_t find_heap(block_reader *reader, block_track *track, uint32_t site)
{
    if (track->heap && track->site == site)
        return track->heap - 1;
    const wispi_trace *trace = reader->events.filter->trace;
    uint32_t *number = wispi_map_at(&reader->heap_numbers,
                                    wispi_key(track->process, wispi_site_at(trace, site)->name));
    if (!*number) {
        *WISPI_PUSH(block_heap, reader->heaps) = describe_heap(trace, track->process, site);
        *number = (uint32_t)reader->heaps.count;
    }
    track->site = site;
    track->heap = *number;
    return *number - 1;
}

static uint32_t find_origin(block_reader *reader, block_track *track, const enclosing_span *around,
                            uint32_t high_size, uint32_t stack_id)
{
    block_context *context = &track->context;
    if (!track->context_number || context->track != around->track || context->site != track->site ||
        context->span != around->span || context->high_size != high_size ||
        context->is_chosen != around->is_chosen) {
        *context =
            (block_context){around->track, track->site, around->span, high_size, around->is_chosen};
        track->context_number =
            wispi_intern(&reader->contexts, wispi_string_of((char *)context, sizeof *context)) + 1;
    }
    /* Ids are dense, so this seldom collides, and has no search to mispredict. */
    wispi_map_entry *recent = reader->recent + (stack_id + track->context_number * 2053) % RECENT;
    if (recent->key == wispi_key(track->context_number, stack_id))
        return recent->value;
    uint32_t stack = wispi_map_get(&reader->events.filter->trace->stack_numbers,
                                   wispi_key(track->process, stack_id));
    uint32_t *number =
        wispi_map_at(&reader->origin_numbers, wispi_key(track->context_number, stack));
    if (!*number) {
        *WISPI_PUSH(block_origin, reader->origins) =
            (block_origin){track->heap - 1, track->site, stack, high_size, *around};
        *number = (uint32_t)reader->origins.count;
    }
    recent->key = wispi_key(track->context_number, stack_id);
    return recent->value = *number - 1;
}

static bool belongs_before(const block_reader *reader, const block_event *event,
                           const block_event *other)
{
    return (int64_t)(event->tick - other->tick) < 0 && event->track != other->track &&
           reader->tracks[event->track].source == reader->tracks[other->track].source;
}

WISPI_INLINE void put_in_ring(block_reader *reader, const block_event *event)
{
    size_t place = reader->tail++;
    for (; place > reader->head && belongs_before(reader, event, waiting(reader, place - 1));
         place--)
        *waiting(reader, place) = *waiting(reader, place - 1);
    *waiting(reader, place) = *event;
    waiting(reader, place)->hash = hash_block(&reader->live, event->heap, event->address);
}

static void add_mapping(block_reader *reader, block_event part, mapped_range range)
{
    uint64_t size = range.end - range.start;
    part.action = ALLOCATES;
    part.address = range.start;
    part.low_size = (uint32_t)size;
    part.origin = find_origin(reader, reader->tracks + part.track, &range.around,
                              (uint32_t)(size >> 32), range.stack_id);
    *WISPI_PUSH(block_event, reader->parts) = part;
    add_mapped_range(&reader->mapped, &WISPI_AT(block_heap, reader->heaps, part.heap)->mapped,
                     range);
}

/* Each range that is touched is freed, and what is left of it allocated again from its own site. */
static void change_mappings(block_reader *reader, block_event part, mapped_range range, bool maps)
{
    uint32_t *root = &WISPI_AT(block_heap, reader->heaps, part.heap)->mapped;
    reader->parts.count = reader->next_part = 0;
    if (range.end <= range.start)
        return;
    for (mapped_range old;
         take_mapped_range(&reader->mapped, root, range.start, range.end, &old);) {
        part.action = FREES;
        part.address = old.start;
        *WISPI_PUSH(block_event, reader->parts) = part;
        if (old.start < range.start)
            add_mapping(reader, part,
                        (mapped_range){old.start, range.start, old.stack_id, old.around});
        if (old.end > range.end)
            add_mapping(reader, part, (mapped_range){range.end, old.end, old.stack_id, old.around});
    }
    if (maps)
        add_mapping(reader, part, range);
}

static void admit(block_reader *reader, const wispi_event *event, const enclosing_span *around)
{
    block_track *track = reader->tracks + event->track;
    const wispi_block *block = &event->block;
    block_event entry = {.tick = event->tick,
                         .address = block->address,
                         .time = event->time,
                         .heap = find_heap(reader, track, event->site),
                         .track = event->track,
                         .is_chosen = around->is_chosen};
    if (WISPI_UNLIKELY(heap_at(reader, entry.heap)->is_mmap)) {
        uint64_t end = entry.address + block->size;
        change_mappings(reader, entry, (mapped_range){entry.address, end, block->stack_id, *around},
                        event->kind == WISPI_ALLOC);
        return;
    }
    if (event->kind == WISPI_FREE) {
        entry.action = FREES;
    } else if (!block->has_size) {
        entry.action = UNDOES;
    } else {
        entry.action = ALLOCATES;
        entry.low_size = (uint32_t)block->size;
        entry.origin =
            find_origin(reader, track, around, (uint32_t)(block->size >> 32), block->stack_id);
    }
    put_in_ring(reader, &entry);
}

/* It leaves the last few events that came out, to look back at. */
static void fill_ring(block_reader *reader)
{
    while (reader->tail - reader->head < RING - CLOSE_EVENTS && !reader->is_drained) {
        if (WISPI_UNLIKELY(reader->next_part < reader->parts.count)) {
            put_in_ring(reader, WISPI_AT(block_event, reader->parts, reader->next_part++));
            continue;
        }
        enclosing_span around;
        const wispi_event *event = next_with_enclosing(&reader->events, &around);
        if (!event)
            reader->is_drained = true;
        else if (event->kind == WISPI_ALLOC || event->kind == WISPI_FREE)
            admit(reader, event, &around);
    }
}

/* ---- Out of it ---- */

/* Past the tail, the ring has stale events, which do no harm. GCC drops a call to a function that
 * only prefetches. */
WISPI_INLINE void fetch_ahead(const block_reader *reader)
{
    const block_table *live = &reader->live;
    uint32_t hash = waiting(reader, reader->head + RECORD_LEAD)->hash;
    const block_slot *slot = first_slot(live, hash);
    const block_slot *later = first_slot(live, waiting(reader, reader->head + SLOT_LEAD)->hash);
    __builtin_prefetch(later);
    __builtin_prefetch(live->slots + ((size_t)(later + 8 - live->slots) & live->mask));
    if (slot->hash == hash && slot->record)
        __builtin_prefetch(block_in(live, slot));
}

/* The slot that has the event's block, or else an empty one. */
static block_slot *find_slot(const block_reader *reader, const block_event *event)
{
    block_slot *slot = first_slot(&reader->live, event->hash);
    for (; slot->record; slot = next_slot(&reader->live, slot)) {
        const live_block *block = block_in(&reader->live, slot);
        if (slot->hash == event->hash && block->address == event->address &&
            origin_at(reader, block->origin)->heap == event->heap)
            break;
    }
    return slot;
}

static bool are_close(const block_event *a, const block_event *b)
{
    return a->tick == b->tick || llabs(a->time - b->time) <= CLOSE_NS;
}

static bool are_of_one_block(const block_event *a, const block_event *b)
{
    return a->address == b->address && a->heap == b->heap;
}

/* Did another thread just free this address? That free may be meant for a later block there. */
static bool was_overtaken(const block_reader *reader, const block_event *first)
{
    for (size_t back = 1; back <= WISPI_MIN(reader->head, CLOSE_EVENTS); back++) {
        const block_event *other = waiting(reader, reader->head - back);
        if (!are_close(first, other))
            break;
        if (are_of_one_block(first, other) && other->action == FREES &&
            (other->track != first->track || other->stands_in))
            return true;
    }
    return false;
}

/* The first event does not fit: it frees what is not live, or allocates what is. If a close one
 * would mend that, and is its thread's next for the address, it goes first. */
static bool mend_order(block_reader *reader)
{
    block_event *first = waiting(reader, reader->head);
    size_t end = WISPI_MIN(reader->tail, reader->head + CLOSE_EVENTS);
    reader->searches++;
    if (first->action != FREES || !was_overtaken(reader, first))
        reader->tracks[first->track].last_search = reader->searches;
    for (size_t at = reader->head + 1; at < end && are_close(first, waiting(reader, at)); at++) {
        block_event other = *waiting(reader, at);
        block_track *track = reader->tracks + other.track;
        if (!are_of_one_block(first, &other) || track->last_search == reader->searches)
            continue;
        track->last_search = reader->searches;
        if (other.action != (first->action == FREES ? ALLOCATES : FREES))
            continue;
        first->stands_in = other.track == first->track;
        for (; at > reader->head; at--)
            *waiting(reader, at) = *waiting(reader, at - 1);
        *waiting(reader, at) = other;
        return true;
    }
    return false;
}

/* A block counts as many times as its chance was small. Rounding by lot keeps sums unbiased. */
static block_amount weigh_sample(const live_block *block, uint64_t size, double sample_size)
{
    double times = 1 / -expm1(-(double)WISPI_MAX(size, 1) / sample_size);
    uint64_t lot = (block->address ^ (uint64_t)block->born << 17) * UINT64_C(0x9e3779b97f4a7c15);
    return (block_amount){(uint64_t)(times + (double)(lot >> 40) * 0x1p-24),
                          times > 1 ? (uint64_t)((double)size * times + 0.5) : size};
}

static const block_change *tell(block_reader *reader, block_fate fate, const live_block *block)
{
    block_change *change = &reader->change;
    const block_origin *origin = origin_at(reader, block->origin);
    change->fate = fate;
    change->heap = origin->heap;
    change->origin = block->origin;
    change->address = block->address;
    change->size = wispi_key(origin->high_size, block->low_size);
    change->born = block->born;
    double sample_size = heap_at(reader, origin->heap)->sample_size;
    change->weight = WISPI_UNLIKELY(sample_size > 0)
                         ? weigh_sample(block, change->size, sample_size)
                         : (block_amount){1, change->size};
    return change;
}

/* Follows the first event. Returns NULL if that makes no change. */
static const block_change *step(block_reader *reader)
{
    const block_event *event = waiting(reader, reader->head);
    block_slot *slot = find_slot(reader, event);
    if (WISPI_UNLIKELY(event->time > heap_at(reader, event->heap)->end)) {
        if (slot->record) {
            *WISPI_PUSH(live_block, reader->freed_later) = *block_in(&reader->live, slot);
            remove_block(&reader->live, slot);
        }
        reader->head++;
        return NULL;
    }
    if (event->action == (slot->record ? ALLOCATES : FREES) && mend_order(reader))
        return NULL;
    block_track *track = reader->tracks + event->track;
    block_change *change = &reader->change;
    change->time = change->ended = WISPI_MAX(change->time, event->time);
    change->track = event->track;
    change->is_chosen = event->is_chosen;
    if (event->action == ALLOCATES && slot->record) { /* The event stays, for the next call. */
        tell(reader, BLOCK_DISPLACED, block_in(&reader->live, slot));
        remove_block(&reader->live, slot);
        return change;
    }
    reader->head++;
    if (event->action == ALLOCATES) {
        live_block block = {event->address, change->time, event->low_size, event->origin};
        insert_block(&reader->live, slot, event->hash, block);
        return tell(reader, BLOCK_ALLOCATED, &block);
    }
    if (event->action == UNDOES) {
        if (!track->can_revive || slot->record || track->freed.address != event->address ||
            origin_at(reader, track->freed.origin)->heap != event->heap)
            return NULL;
        track->can_revive = false;
        change->ended = track->freed_at;
        insert_block(&reader->live, slot, event->hash, track->freed);
        return tell(reader, BLOCK_REVIVED, &track->freed);
    }
    track->can_revive = slot->record;
    if (!slot->record) {
        change->fate = BLOCK_UNKNOWN;
        change->heap = event->heap;
        change->address = event->address;
        return change;
    }
    track->freed = *block_in(&reader->live, slot);
    track->freed_at = change->time;
    tell(reader, BLOCK_FREED, block_in(&reader->live, slot));
    remove_block(&reader->live, slot);
    return change;
}

static const block_change *next_left(block_reader *reader)
{
    block_change *change = &reader->change;
    size_t live = reader->live.records.count;
    /* The caller may need as much memory again, to follow the blocks' pointers. */
    free(reader->live.slots);
    reader->live.slots = NULL;
    while (reader->next_left < live + reader->freed_later.count) {
        size_t at = reader->next_left++;
        change->is_freed_later = at >= live;
        const live_block *block = at < live ? WISPI_AT(live_block, reader->live.records, at)
                                            : WISPI_AT(live_block, reader->freed_later, at - live);
        if (block->origin == WISPI_NONE)
            continue;
        change->time = WISPI_MAX(change->time, reader->events.filter->trace->end);
        change->ended = change->time;
        change->track = origin_at(reader, block->origin)->around.track;
        change->is_chosen = origin_at(reader, block->origin)->around.is_chosen;
        return tell(reader, BLOCK_LEFT, block);
    }
    wispi_array_free(&reader->live.records);
    reader->freed_later.count = 0;
    return NULL;
}

const block_change *next_block_change(block_reader *reader)
{
    const block_change *change = NULL;
    while (!change) {
        if (reader->tail - reader->head <= RING - CLOSE_EVENTS - BATCH && !reader->is_drained)
            fill_ring(reader);
        if (reader->head == reader->tail)
            return next_left(reader);
        fetch_ahead(reader);
        change = step(reader);
    }
    return change;
}
