#include "model/heap/heap_tallies.h"

#include "base/memory.h"
#include "format/settings.h"
#include "model/heap/heap_runtime.h"
#include "query/stacks.h"

static void add_amounts(block_amount *into, block_amount more)
{
    into->blocks += more.blocks;
    into->bytes += more.bytes;
}

void add_heap_sums(heap_sums *into, const heap_sums *more)
{
    add_amounts(&into->allocated, more->allocated);
    add_amounts(&into->leaked, more->leaked);
    add_amounts(&into->runtime, more->runtime);
    add_amounts(&into->suppressed, more->suppressed);
    into->at_peak += more->at_peak;
    into->short_lived += more->short_lived;
    into->largest = WISPI_MAX(into->largest, more->largest);
}

static heap_state *state_of(const heap_tallies *found, uint32_t heap)
{
    return WISPI_AT(heap_state, found->heaps, heap);
}

bool has_wanted_frame(const trace_filter *filter, const block_origin *origin)
{
    const wispi_trace *trace = filter->trace;
    if (!filter->names.count && !filter->categories)
        return true;
    for (uint32_t at = origin->stack; at; at = wispi_stack_at(trace, at)->parent) {
        const wispi_place *place = wispi_place_at(trace, wispi_stack_at(trace, at)->place);
        for (uint32_t i = 0; i < place->frame_count; i++)
            if (filter->verdicts[frame_at(trace, place, i)] == SITE_ACCEPTED)
                return true;
    }
    return !(wispi_site_at(trace, origin->site)->flags & WISPI_SITE_PROBE) &&
           filter->verdicts[origin->site] == SITE_ACCEPTED;
}

static uint32_t add_tally(heap_tallies *found, uint32_t origin, uint32_t size_class)
{
    *WISPI_PUSH(heap_tally, found->tallies) =
        (heap_tally){.origin = origin, .size_class = size_class};
    return (uint32_t)found->tallies.count;
}

/* Judges the heaps and origins that the reader has met since the last time. */
static void catch_up(heap_tallies *found)
{
    const heap_request *request = found->request;
    const block_reader *blocks = &found->blocks;
    for (uint32_t i = (uint32_t)found->heaps.count; i < blocks->heaps.count; i++) {
        wispi_string pool = wispi_trace_string(request->filter->trace, heap_at(blocks, i)->pool);
        WISPI_PUSH(heap_state, found->heaps)->is_wanted =
            !request->pool || wispi_matches(wispi_c_string(request->pool), pool, false);
    }
    for (uint32_t i = (uint32_t)found->choices.count; i < blocks->origins.count; i++) {
        const block_origin *origin = origin_at(blocks, i);
        bool is_wanted = origin->around.is_chosen && state_of(found, origin->heap)->is_wanted &&
                         has_wanted_frame(request->filter, origin);
        *WISPI_PUSH(uint32_t, found->choices) = is_wanted ? add_tally(found, i, 0) : 0;
    }
}

/* NULL if the block is not wanted. */
static heap_tally *tally_of(heap_tallies *found, const block_change *change)
{
    uint32_t number = *WISPI_AT(uint32_t, found->choices, change->origin);
    if (number && found->request->by == HEAP_BY_SIZE && change->size > 1) {
        uint32_t size_class = 64 - (uint32_t)__builtin_clzll(change->size - 1);
        uint32_t *known = wispi_map_at(&found->by_size, wispi_key(change->origin, size_class));
        number = *known = *known ? *known : add_tally(found, change->origin, size_class);
    }
    return number ? WISPI_AT(heap_tally, found->tallies, number - 1) : NULL;
}

static void note_peak(heap_tally *tally, const heap_state *heap)
{
    if (tally->epoch != heap->epoch) {
        tally->sums.at_peak = tally->live;
        tally->epoch = heap->epoch;
    }
}

/* `step` is 1 to count the block's end, or its negation to take that back. */
static void count_end(const heap_request *request, heap_sums *sums, const block_change *change,
                      uint64_t step)
{
    if (change->fate != BLOCK_DISPLACED && change->ended - change->born < request->short_ns)
        sums->short_lived += step;
    if (change->ended > request->live_at && change->born <= request->live_at)
        add_amounts(&sums->leaked, (block_amount){step, step * change->size});
}

/* An exec ends every block. */
static bool stays_live(const heap_tallies *found, const block_change *change)
{
    const wispi_process_info *process = wispi_process_at(
        found->request->filter->trace, heap_at(&found->blocks, change->heap)->process);
    int64_t time = found->request->live_at;
    return change->born <= time && (!process->was_replaced || time <= process->last_time);
}

static void follow(heap_tallies *found, const block_change *change)
{
    heap_state *heap = state_of(found, change->heap);
    if (change->fate == BLOCK_UNKNOWN) {
        heap->unknown_frees += change->is_chosen;
        return;
    }
    heap_tally *tally = tally_of(found, change);
    if (!tally)
        return;
    if (change->fate == BLOCK_LEFT) {
        if (stays_live(found, change))
            add_amounts(&tally->sums.leaked, (block_amount){1, change->size});
        return;
    }
    note_peak(tally, heap);
    if (change->fate == BLOCK_FREED || change->fate == BLOCK_DISPLACED) {
        count_end(found->request, &tally->sums, change, 1);
        heap->missing_frees += change->fate == BLOCK_DISPLACED;
        tally->live -= change->size;
        heap->live -= change->size;
        return;
    }
    if (change->fate == BLOCK_REVIVED) {
        count_end(found->request, &tally->sums, change, UINT64_MAX);
    } else {
        add_amounts(&tally->sums.allocated, (block_amount){1, change->size});
        tally->sums.largest = WISPI_MAX(tally->sums.largest, change->size);
    }
    tally->live += change->size;
    heap->live += change->size;
    if (heap->live > heap->peak) {
        heap->peak = heap->live;
        heap->peak_time = change->time;
        heap->epoch++;
    }
}

static void excuse_leaks(const heap_request *request, const block_origin *origin, heap_sums *sums,
                         runtime_judge *judge)
{
    const wispi_trace *trace = request->filter->trace;
    block_amount *excuse = NULL;
    if (!request->counts_runtime && wispi_site_at(trace, origin->site)->flags & WISPI_SITE_PROBE &&
        is_runtime_block(judge, trace, origin->stack, sums->largest))
        excuse = &sums->runtime;
    else if (is_suppressed(request->accepted, trace, origin->stack, origin->site))
        excuse = &sums->suppressed;
    if (excuse) {
        *excuse = sums->leaked;
        sums->leaked = (block_amount){0};
    }
}

static void find_leaders(heap_tallies *found)
{
    wispi_map leaders = {0};
    for (uint32_t i = 0; i < found->heaps.count; i++) {
        uint32_t *leader = wispi_map_at(&leaders, heap_at(&found->blocks, i)->pool);
        if (*leader && state_of(found, *leader - 1)->peak >= state_of(found, i)->peak)
            continue;
        if (*leader)
            state_of(found, *leader - 1)->leads_pool = false;
        state_of(found, i)->leads_pool = true;
        *leader = i + 1;
    }
    wispi_map_free(&leaders);
}

void tally_heap(heap_tallies *found, const heap_request *request)
{
    const block_change *change;
    runtime_judge judge = {0};
    *found = (heap_tallies){.request = request};
    open_blocks(&found->blocks, request->filter, "Matching blocks");
    while ((change = next_block_change(&found->blocks))) {
        if (found->choices.count < found->blocks.origins.count ||
            change->heap >= found->heaps.count)
            catch_up(found);
        follow(found, change);
    }
    catch_up(found);
    find_leaders(found);
    EACH (heap_tally, tally, found->tallies) {
        const block_origin *origin = origin_at(&found->blocks, tally->origin);
        heap_state *heap = state_of(found, origin->heap);
        note_peak(tally, heap);
        if (tally->sums.leaked.blocks)
            excuse_leaks(request, origin, &tally->sums, &judge);
        add_heap_sums(&heap->sums, &tally->sums);
        if (!heap->leads_pool)
            tally->sums.at_peak = 0;
    }
    free_runtime_judge(&judge);
}

void free_heap_tallies(heap_tallies *found)
{
    close_blocks(&found->blocks);
    wispi_array_free(&found->heaps);
    wispi_array_free(&found->tallies);
    wispi_array_free(&found->choices);
    wispi_map_free(&found->by_size);
}
