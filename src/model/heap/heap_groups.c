#include "model/heap/heap_groups.h"

#include "base/memory.h"
#include "query/stacks.h"

static uint64_t rank_of(const heap_sums *sums, heap_order order)
{
    const uint64_t ranks[] = {[HEAP_SORT_LEAKED] = sums->leaked.bytes + !!sums->leaked.blocks,
                              [HEAP_SORT_PEAK] = sums->at_peak,
                              [HEAP_SORT_ALLOCATIONS] = sums->allocated.blocks,
                              [HEAP_SORT_BYTES] = sums->allocated.bytes,
                              [HEAP_SORT_SHORT] = sums->short_lived,
                              [HEAP_SORT_LARGEST] = sums->largest,
                              [HEAP_SORT_NAME] = 0};
    return ranks[order];
}

static int by_name(const void *first, const void *second)
{
    const heap_row *a = first, *b = second;
    int order = compare_strings(a->name, b->name);
    order = order ? order : COMPARE(a->number, b->number);
    return order ? order : COMPARE(a->site, b->site);
}

static int by_rank(const void *first, const void *second)
{
    const heap_row *a = first, *b = second;
    int order = COMPARE(b->rank, a->rank);
    order = order ? order : COMPARE(b->sums.at_peak, a->sums.at_peak);
    order = order ? order : COMPARE(b->sums.allocated.bytes, a->sums.allocated.bytes);
    return order ? order : by_name(a, b);
}

void sort_heap_rows(wispi_array *rows, heap_order order)
{
    EACH (heap_row, row, *rows)
        row->rank = rank_of(&row->sums, order);
    sort_items(rows, sizeof(heap_row), order == HEAP_SORT_NAME ? by_name : by_rank);
}

/* A row with no sums yet. `key` gets the numbers that tell it from others. */
static heap_row row_for(const heap_tallies *found, const heap_tally *tally, heap_grouping by,
                        wispi_array *key, wispi_map *own_frames)
{
    const wispi_trace *trace = found->request->filter->trace;
    const block_origin *origin = origin_at(&found->blocks, tally->origin);
    heap_row row = {0};
    key->count = 0;
    if (by == HEAP_BY_SITE || by == HEAP_BY_STACK) {
        uint32_t *frame = wispi_map_at(own_frames, origin->stack);
        *frame = *frame ? *frame : own_frame(trace, origin->stack);
        row.site = origin->stack ? *frame : origin->site;
        row.name = wispi_trace_string(trace, wispi_site_at(trace, row.site)->name);
        row.number = by == HEAP_BY_STACK ? origin->stack : 0;
        list_frames(trace, row.number, key); /* Calls on one line make one stack. */
        *WISPI_PUSH(uint32_t, *key) = row.site;
        return row;
    }
    if (by == HEAP_BY_THREAD) {
        row.number = origin->around.track;
        row.name = wispi_trace_string(trace, wispi_track_at(trace, row.number)->name);
    } else if (by == HEAP_BY_SPAN && origin->around.span) {
        row.number = origin->around.span;
        row.name = wispi_string_at(&found->blocks.events.names, row.number - 1);
    } else if (by == HEAP_BY_SIZE) {
        row.number = tally->size_class;
    } else if (by == HEAP_BY_POOL) {
        row.number = heap_at(&found->blocks, origin->heap)->pool;
        row.name = wispi_trace_string(trace, row.number);
    }
    *WISPI_PUSH(uint32_t, *key) = row.number;
    return row;
}

wispi_array gather_heap_rows(const heap_tallies *found, heap_grouping by)
{
    wispi_array rows = {0}, key = {0};
    wispi_strings keys = {0};
    wispi_map own_frames = {0};
    EACH (heap_tally, tally, found->tallies) {
        if (!tally->sums.allocated.blocks)
            continue;
        heap_row row = row_for(found, tally, by, &key, &own_frames);
        uint32_t number =
            wispi_intern(&keys, wispi_string_of(key.items, key.count * sizeof(uint32_t)));
        if (number == rows.count)
            *WISPI_PUSH(heap_row, rows) = row;
        add_heap_sums(&WISPI_AT(heap_row, rows, number)->sums, &tally->sums);
    }
    wispi_array_free(&key);
    wispi_strings_free(&keys);
    wispi_map_free(&own_frames);
    return rows;
}
