#include "model/heap/heap_groups.h"

#include "base/memory.h"
#include "query/stacks.h"

#include <stdlib.h>

static uint64_t rank_of(const heap_row *row, heap_order order)
{
    const heap_sums *sums = &row->sums;
    const uint64_t ranks[] = {[HEAP_SORT_LEAKED] = sums->leaked.bytes + !!sums->leaked.blocks,
                              [HEAP_SORT_PEAK] = sums->at_peak,
                              [HEAP_SORT_ALLOCATIONS] = sums->allocated.blocks,
                              [HEAP_SORT_BYTES] = sums->allocated.bytes,
                              [HEAP_SORT_SHORT] = sums->short_lived,
                              [HEAP_SORT_LARGEST] = sums->largest,
                              [HEAP_SORT_NAME] = 0,
                              [HEAP_SORT_GROWTH] = row->trend == GROWS
                                                       ? (UINT64_C(1) << 63) + row->rate
                                                       : sums->leaked.bytes};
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

static uint32_t family_of(const heap_row *row)
{
    return is_held(row) ? row->holder - 1 : row->id;
}

static int lost_first(const void *first, const void *second)
{
    const heap_row *a = first, *b = second;
    int order = COMPARE(b->family_bytes, a->family_bytes);
    if (!order && a->family_bytes)
        order = family_of(a) != family_of(b) ? COMPARE(family_of(a), family_of(b))
                                             : COMPARE(is_held(a), is_held(b));
    return order ? order : by_rank(a, b);
}

void sort_heap_rows(wispi_array *rows, heap_order order)
{
    EACH (heap_row, row, *rows)
        row->rank = rank_of(row, order);
    sort_items(rows, sizeof(heap_row),
               order == HEAP_SORT_NAME     ? by_name
               : order == HEAP_SORT_LEAKED ? lost_first
                                           : by_rank);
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
        *frame =
            *frame ? *frame : allocating_frame(trace, origin->stack, &found->request->wrappers);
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

typedef struct row_gathering {
    const heap_tallies *found;
    heap_grouping by;
    wispi_array rows, key;
    wispi_strings keys;
    wispi_map own_frames;
} row_gathering;

static wispi_string key_of(const row_gathering *self)
{
    return wispi_string_of(self->key.items, self->key.count * sizeof(uint32_t));
}

static heap_row *row_with(row_gathering *self, const heap_tally *tally)
{
    heap_row row = row_for(self->found, tally, self->by, &self->key, &self->own_frames);
    row.id = wispi_intern(&self->keys, key_of(self));
    if (row.id == self->rows.count)
        *WISPI_PUSH(heap_row, self->rows) = row;
    return WISPI_AT(heap_row, self->rows, row.id);
}

/* A row's holder is that of its tally with the most indirect bytes. */
static void find_holders(row_gathering *self)
{
    uint64_t *most = allocate(self->rows.count, sizeof *most);
    EACH (const heap_tally, tally, self->found->tallies) {
        heap_row *row = tally->holder && tally->sums.lost.blocks ? row_with(self, tally) : NULL;
        if (!row || tally->sums.indirect_bytes < most[row->id])
            continue;
        most[row->id] = tally->sums.indirect_bytes;
        heap_row holder = row_for(self->found, &(heap_tally){.origin = tally->holder - 1}, self->by,
                                  &self->key, &self->own_frames);
        uint32_t id = wispi_find_string(&self->keys, key_of(self));
        const heap_sums *sums = id == WISPI_NONE ? NULL : &WISPI_AT(heap_row, self->rows, id)->sums;
        row->holder_site = holder.site;
        row->holder = sums && sums->lost.bytes > sums->indirect_bytes ? id + 1 : 0;
    }
    free(most);
}

static void join_families(wispi_array *rows)
{
    EACH (const heap_row, row, *rows)
        WISPI_AT(heap_row, *rows, family_of(row))->family_bytes +=
            row->sums.lost.bytes + !!row->sums.lost.blocks;
    EACH (heap_row, row, *rows)
        row->family_bytes = WISPI_AT(heap_row, *rows, family_of(row))->family_bytes;
}

static void judge_rows(row_gathering *self)
{
    const heap_tallies *found = self->found;
    growth_steps *sums = allocate(self->rows.count, sizeof *sums);
    for (size_t i = 0; i < found->growth.count; i++) {
        const heap_tally *tally = WISPI_AT(heap_tally, found->tallies, i);
        if (tally->sums.allocated.blocks)
            add_growth_steps(sums + row_with(self, tally)->id,
                             WISPI_AT(growth_steps, found->growth, i));
    }
    double sample_size = 0;
    EACH (const block_heap, heap, found->blocks.heaps)
        sample_size = WISPI_MAX(sample_size, heap->sample_size);
    EACH (heap_row, row, self->rows) {
        enum { FEWEST_SAMPLES = 4 };
        row->trend = judge_growth(sums + row->id, found->growth_duration, &row->rate);
        if (row->trend == STAYS_LEVEL &&
            (double)row->sums.leaked.bytes < sample_size * (double)FEWEST_SAMPLES)
            row->trend = MAY_GROW;
    }
    free(sums);
}

wispi_array gather_heap_rows(const heap_tallies *found, heap_grouping by)
{
    row_gathering self = {.found = found, .by = by};
    EACH (heap_tally, tally, found->tallies)
        if (tally->sums.allocated.blocks)
            add_heap_sums(&row_with(&self, tally)->sums, &tally->sums);
    if (by == HEAP_BY_SITE || by == HEAP_BY_STACK)
        find_holders(&self);
    join_families(&self.rows);
    if (found->request->wants_growth)
        judge_rows(&self);
    size_t kept = 0;
    EACH (const heap_row, row, self.rows)
        if (row->sums.lost.blocks || !found->request->wants_only_lost)
            *WISPI_AT(heap_row, self.rows, kept++) = *row;
    self.rows.count = kept;
    wispi_array_free(&self.key);
    wispi_strings_free(&self.keys);
    wispi_map_free(&self.own_frames);
    return self.rows;
}
