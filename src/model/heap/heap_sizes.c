#include "model/heap/heap_sizes.h"

#include "base/memory.h"
#include "format/settings.h"
#include "reader/index/render.h"

#include <stdlib.h>

static bool next_of_blocks(size_reader *reader, size_change *change)
{
    const block_change *block;
    do
        block = next_block_change(&reader->blocks);
    while (block && block->fate == BLOCK_UNKNOWN);
    if (!block || block->fate == BLOCK_LEFT)
        return false;
    uint64_t *live = item_at(&reader->live, sizeof *live, block->heap);
    bool grows = block->fate == BLOCK_ALLOCATED || block->fate == BLOCK_REVIVED;
    *live = grows ? *live + block->weight.bytes : *live - block->weight.bytes;
    *change =
        (size_change){2 * block->heap, *heap_at(&reader->blocks, block->heap), block->time, *live};
    return true;
}

void open_sizes(size_reader *reader, const trace_filter *filter)
{
    *reader = (size_reader){.memory = read_trace_memory(filter->trace, true)};
    open_blocks(&reader->blocks, filter, NULL);
    reader->has_next = next_of_blocks(reader, &reader->next);
}

bool next_size_change(size_reader *reader, size_change *change)
{
    const wispi_array *sizes = &reader->memory.sizes;
    const resident_size *size = reader->next_resident < sizes->count
                                    ? WISPI_AT(resident_size, *sizes, reader->next_resident)
                                    : NULL;
    if (size && (!reader->has_next || size->time < reader->next.time)) {
        const wispi_trace *trace = reader->blocks.events.filter->trace;
        uint32_t name = wispi_find_string(&trace->strings, wispi_c_string(WISPI_RESIDENT_NAME));
        *change = (size_change){2 * size->process + 1,
                                {.process = size->process, .pool = name},
                                WISPI_MIN(size->time, trace->end),
                                size->bytes};
        reader->next_resident++;
        return true;
    }
    *change = reader->next;
    if (!reader->has_next)
        return false;
    reader->has_next = next_of_blocks(reader, &reader->next);
    return true;
}

void close_sizes(size_reader *reader)
{
    free_trace_memory(&reader->memory);
    close_blocks(&reader->blocks);
    wispi_array_free(&reader->live);
}

/* Past the first changes, each heap keeps its least, its most and its last in each of so many
 * stretches of time. */
enum { EXACT_CHANGES = 10000, STRETCHES = 8192 };

typedef struct heap_point {
    int64_t time;
    uint64_t order, bytes;
    uint32_t track, pool;
} heap_point;

typedef struct heap_course {
    bool is_known, is_wanted, has_points;
    int64_t stretch;
    heap_point least, most, last;
} heap_course;

static wispi_string heap_name(const wispi_trace *trace, uint32_t pool, wispi_builder *scratch)
{
    wispi_string name = wispi_trace_string(trace, pool);
    *scratch = wispi_build(scratch->bytes, scratch->capacity);
    wispi_add(scratch, "heap: ");
    wispi_add_bytes(scratch, name.bytes, name.size);
    return wispi_built(scratch);
}

/* To a filter, it is a counter in the category "heap". */
static bool is_wanted(const trace_filter *filter, uint32_t pool)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    wispi_string name = heap_name(filter->trace, pool, &scratch);
    bool is_named = !filter->names.count;
    EACH (const char *, pattern, filter->names)
        is_named = is_named || wispi_matches(wispi_c_string(*pattern), name, false);
    return is_named && !filter->tests.count &&
           (!filter->categories || wispi_chooses(filter->categories, wispi_c_string("heap")));
}

/* For each process, a track that is not hidden, plus one. */
static uint32_t *find_shown_tracks(const wispi_trace *trace)
{
    uint32_t *tracks = allocate(trace->processes.count, sizeof *tracks);
    for (uint32_t i = (uint32_t)trace->tracks.count; i; i--)
        if (!wispi_track_at(trace, i - 1)->hidden)
            tracks[wispi_track_at(trace, i - 1)->process] = i;
    return tracks;
}

static void end_stretch(heap_sizes *sizes, heap_course *heap)
{
    if (!heap->has_points)
        return;
    /* What came before the start is only there to give the size at the start. */
    if (heap->stretch >= 0 && heap->least.order != heap->last.order)
        *WISPI_PUSH(heap_point, sizes->points) = heap->least;
    if (heap->stretch >= 0 && heap->most.order != heap->last.order &&
        heap->most.order != heap->least.order)
        *WISPI_PUSH(heap_point, sizes->points) = heap->most;
    *WISPI_PUSH(heap_point, sizes->points) = heap->last;
    heap->has_points = false;
}

static void follow_change(heap_course *heap, uint64_t bytes, int64_t time)
{
    heap->last.bytes = bytes;
    heap->last.time = time;
    heap->last.order++;
    if (!heap->has_points || heap->last.bytes < heap->least.bytes)
        heap->least = heap->last;
    if (!heap->has_points || heap->last.bytes > heap->most.bytes)
        heap->most = heap->last;
    heap->has_points = true;
}

static int compare_points(const void *left, const void *right)
{
    const heap_point *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

void read_heap_sizes(heap_sizes *sizes, const trace_filter *filter, int64_t since)
{
    const wispi_trace *trace = filter->trace;
    int64_t start = WISPI_MAX(since, filter->range.from), end = filter->range.to;
    int64_t width = WISPI_MAX(WISPI_MIN(end, trace->end) - start, 0) / STRETCHES + 1;
    uint32_t *tracks = find_shown_tracks(trace);
    wispi_array heaps = {0};
    size_change change;
    size_reader reader;
    size_t changes = 0;
    sizes->is_read = true;
    open_sizes(&reader, filter);
    while (start <= end && next_size_change(&reader, &change) && change.time <= end) {
        heap_course *heap = item_at(&heaps, sizeof *heap, change.heap);
        if (!heap->is_known) {
            block_heap owner = change.owner;
            heap->is_known = true;
            heap->is_wanted = tracks[owner.process] && is_wanted(filter, owner.pool);
            heap->last = (heap_point){.track = tracks[owner.process] - 1, .pool = owner.pool};
        }
        if (!heap->is_wanted)
            continue;
        int64_t stretch = change.time < start ? -1 : (change.time - start) / width;
        if ((stretch >= 0 && changes++ < EXACT_CHANGES) || stretch != heap->stretch)
            end_stretch(sizes, heap);
        heap->stretch = stretch;
        follow_change(heap, change.bytes, WISPI_MAX(change.time, start));
    }
    close_sizes(&reader);
    EACH (heap_course, heap, heaps)
        end_stretch(sizes, heap);
    sort_items(&sizes->points, sizeof(heap_point), compare_points);
    wispi_array_free(&heaps);
    free(tracks);
}

int64_t next_heap_time(const heap_sizes *sizes)
{
    if (sizes->next == sizes->points.count)
        return INT64_MAX;
    return WISPI_AT(heap_point, sizes->points, sizes->next)->time;
}

wispi_event take_heap_size(heap_sizes *sizes)
{
    const heap_point *point = WISPI_AT(heap_point, sizes->points, sizes->next++);
    return (wispi_event){.kind = HEAP_SIZE,
                         .track = point->track,
                         .time = point->time,
                         .duration = (int64_t)WISPI_MIN(point->bytes, (uint64_t)INT64_MAX),
                         .stack = point->pool};
}

wispi_string counter_name(const wispi_trace *trace, const wispi_event *event,
                          wispi_builder *scratch)
{
    return event->kind == HEAP_SIZE ? heap_name(trace, event->stack, scratch)
                                    : wispi_label(trace, event->site, event->values, scratch);
}

wispi_value counter_value(const wispi_event *event)
{
    wispi_bytes values = event->values;
    return event->kind == HEAP_SIZE ? wispi_int(event->duration) : wispi_take_value(&values);
}
