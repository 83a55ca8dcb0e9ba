#include "model/heap/heap_tallies.h"

#include "base/memory.h"
#include "format/settings.h"
#include "load/facts.h"
#include "load/gaps.h"
#include "model/heap/heap_runtime.h"
#include "model/heap/reachability.h"
#include "query/stacks.h"

enum { OF_ALLOCATOR = 1, IS_JUDGED = 2, IS_ROOT = 4, IS_LIBRARYS = 8 };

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
    add_amounts(&into->lost, more->lost);
    add_amounts(&into->unscanned, more->unscanned);
    into->indirect_bytes += more->indirect_bytes;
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
            request->pool ? wispi_matches(wispi_c_string(request->pool), pool, false)
                          : !heap_at(blocks, i)->is_mmap;
    }
    for (uint32_t i = (uint32_t)found->choices.count; i < blocks->origins.count; i++) {
        const block_origin *origin = origin_at(blocks, i);
        bool is_allocators = heap_at(blocks, origin->heap)->is_mmap &&
                             is_allocators_mapping(request->filter->trace, origin->stack);
        *WISPI_PUSH(uint8_t, found->verdicts) = is_allocators ? OF_ALLOCATOR : 0;
        bool is_wanted = !is_allocators && origin->around.is_chosen &&
                         state_of(found, origin->heap)->is_wanted &&
                         has_wanted_frame(request->filter, origin);
        *WISPI_PUSH(uint32_t, found->choices) = is_wanted ? add_tally(found, i, 0) : 0;
    }
}

/* NULL if the block is not wanted. */
static heap_tally *tally_of(heap_tallies *found, uint32_t origin, uint64_t size)
{
    uint32_t number = *WISPI_AT(uint32_t, found->choices, origin);
    if (number && found->request->by == HEAP_BY_SIZE && size > 1) {
        uint32_t size_class = 64 - (uint32_t)__builtin_clzll(size - 1);
        uint32_t *known = wispi_map_at(&found->by_size, wispi_key(origin, size_class));
        number = *known = *known ? *known : add_tally(found, origin, size_class);
    }
    return number ? WISPI_AT(heap_tally, found->tallies, number - 1) : NULL;
}

static uint32_t number_of(const heap_tallies *found, const heap_tally *tally)
{
    return (uint32_t)(tally - (const heap_tally *)found->tallies.items);
}

static void note_growth(heap_tallies *found, const heap_tally *tally, int64_t time, uint64_t bytes)
{
    if (WISPI_LIKELY(!found->request->wants_growth))
        return;
    uint64_t checkpoint = checkpoint_after(time - found->growth_start, found->growth_duration);
    growth_steps *steps = item_at(&found->growth, sizeof *steps, number_of(found, tally));
    if (checkpoint < CHECKPOINTS)
        steps->bytes[checkpoint] += bytes;
}

static void note_age(heap_tallies *found, const heap_tally *tally, const block_change *change)
{
    if (WISPI_LIKELY(!found->request->wants_growth))
        return;
    uint64_t birth = checkpoint_after(change->born - found->growth_start, found->growth_duration);
    growth_steps *steps = item_at(&found->growth, sizeof *steps, number_of(found, tally));
    if (checkpoint_after(change->ended - found->growth_start, found->growth_duration) < CHECKPOINTS)
        steps->longest_life = WISPI_MAX(steps->longest_life, change->ended - change->born);
    else if (birth < CHECKPOINTS)
        steps->kept[birth] += change->weight.bytes;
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
        sums->short_lived += step * change->weight.blocks;
    if (change->ended > request->live_at && change->born <= request->live_at)
        add_amounts(&sums->leaked,
                    (block_amount){step * change->weight.blocks, step * change->weight.bytes});
}

/* An exec ends every block. */
static bool stays_live(const heap_tallies *found, const block_change *change)
{
    const wispi_process_info *process = wispi_process_at(
        found->request->filter->trace, heap_at(&found->blocks, change->heap)->process);
    int64_t time = found->request->live_at;
    return change->born <= time && (!process->was_replaced || time <= process->last_time);
}

static bool was_live_at(const block_change *change, int64_t time)
{
    return change->born <= time && (change->fate == BLOCK_LEFT || change->ended > time);
}

static void count_resident(heap_tallies *found, const block_heap *heap, const block_change *change)
{
    const resident_pages *pages = &memory_of(&found->memory, heap->process)->pages;
    process_blocks *blocks = blocks_of(found, heap->process);
    for (size_t use = 0; use < PAGE_USES; use++) {
        uint64_t bytes =
            resident_within(pages->runs + use, change->address, change->address + change->size);
        if (change->weight.bytes != change->size)
            bytes = (uint64_t)((double)bytes * (double)change->weight.bytes / (double)change->size);
        (heap->is_mmap ? blocks->in_mappings : blocks->in_blocks)[use] +=
            change->fate == BLOCK_REVIVED ? 0 - bytes : bytes;
    }
}

/* For a block whose life is now known. All count here, whatever the filter. */
static void note_life(heap_tallies *found, const block_change *change)
{
    const block_heap *heap = heap_at(&found->blocks, change->heap);
    const process_memory *memory = memory_of(&found->memory, heap->process);
    process_blocks *blocks = blocks_of(found, heap->process);
    if (!heap->is_malloc &&
        (!heap->is_mmap || *WISPI_AT(uint8_t, found->verdicts, change->origin) & OF_ALLOCATOR))
        return;
    if (was_live_at(change, memory->pages.time))
        count_resident(found, heap, change);
    if (heap->is_mmap && change->fate == BLOCK_LEFT && stays_live(found, change))
        add_amounts(&found->mapped, change->weight);
    if (!memory->is_scanned || change->fate == BLOCK_REVIVED ||
        !was_live_at(change, memory->scan_time))
        return;
    if (heap->is_mmap)
        *WISPI_PUSH(address_range, blocks->mappings) =
            (address_range){change->address, change->address + change->size};
    else /* One that is freed later is not lost. */
        *WISPI_PUSH(scanned_block, blocks->scanned) = (scanned_block){
            change->address, change->size, change->origin,
            .reach = change->fate == BLOCK_LEFT && !change->is_freed_later ? UNSEEN : REACHED};
}

static void note_unknown_free(heap_tallies *found, heap_state *heap, const block_change *change)
{
    uint64_t key = change->address ^ (uint64_t)change->heap << 48;
    uint64_t *last =
        found->unknown_addresses + key * UINT64_C(0x9e3779b97f4a7c15) /
                                       (UINT64_MAX / WISPI_COUNT(found->unknown_addresses) + 1);
    if (change->time > found->time_up)
        return;
    heap->unknown_frees += change->is_chosen;
    heap->repeated_frees += *last == key;
    *last = key;
}

/* A block that is older than the recording is freed once. A failed realloc can repeat a free. */
static void find_unseen_allocator(heap_tallies *found)
{
    enum { ENOUGH_REPEATS = 10 };
    const wispi_trace *trace = found->request->filter->trace;
    wispi_losses losses = wispi_count_losses(trace);
    if (has_unwatched_blocks(trace) || losses.events || losses.damage)
        return;
    for (uint32_t i = 0; i < found->heaps.count; i++) {
        const block_heap *heap = heap_at(&found->blocks, i);
        if (!heap->is_malloc || state_of(found, i)->repeated_frees < ENOUGH_REPEATS)
            continue;
        state_of(found, i)->has_unseen_allocator = true;
        if (found->request->looks_at_memory)
            memory_of(&found->memory, heap->process)->is_scanned = false;
    }
}

static void follow(heap_tallies *found, const block_change *change)
{
    heap_state *heap = state_of(found, change->heap);
    if (change->fate == BLOCK_UNKNOWN) {
        note_unknown_free(found, heap, change);
        return;
    }
    if (found->request->looks_at_memory && change->fate != BLOCK_ALLOCATED)
        note_life(found, change);
    heap_tally *tally = tally_of(found, change->origin, change->size);
    if (!tally)
        return;
    if (change->fate != BLOCK_ALLOCATED && change->fate != BLOCK_REVIVED)
        note_age(found, tally, change);
    if (change->fate == BLOCK_LEFT) {
        if (stays_live(found, change))
            add_amounts(&tally->sums.leaked, change->weight);
        return;
    }
    note_peak(tally, heap);
    if (change->fate == BLOCK_FREED || change->fate == BLOCK_DISPLACED) {
        count_end(found->request, &tally->sums, change, 1);
        heap->missing_frees += change->fate == BLOCK_DISPLACED;
        tally->live -= change->weight.bytes;
        heap->live -= change->weight.bytes;
        note_growth(found, tally, change->time, 0 - change->weight.bytes);
        return;
    }
    if (change->fate == BLOCK_REVIVED) {
        count_end(found->request, &tally->sums, change, UINT64_MAX);
    } else {
        add_amounts(&tally->sums.allocated, change->weight);
        tally->sums.largest = WISPI_MAX(tally->sums.largest, change->size);
    }
    tally->live += change->weight.bytes;
    heap->live += change->weight.bytes;
    note_growth(found, tally, change->time, change->weight.bytes);
    if (heap->live > heap->peak) {
        heap->peak = heap->live;
        heap->peak_time = change->time;
        heap->epoch++;
    }
}

/* What the loader keeps, and what is suppressed, excuses all that it points to. */
static void judge_block(heap_tallies *found, scanned_block *block, runtime_judge *judge)
{
    const wispi_trace *trace = found->request->filter->trace;
    const block_origin *origin = origin_at(&found->blocks, block->origin);
    uint8_t *verdict = WISPI_AT(uint8_t, found->verdicts, block->origin);
    if (!(*verdict & IS_JUDGED)) {
        block_owner owner = owner_of_block(judge, trace, origin->stack, block->size);
        *verdict |= owner == OF_LIBRARY ? IS_JUDGED | IS_LIBRARYS : IS_JUDGED;
        if (owner == OF_LIBRARY_ALWAYS ||
            is_suppressed(found->request->accepted, trace, origin->stack, origin->site))
            *verdict |= IS_ROOT;
    }
    block->is_librarys = (*verdict & IS_LIBRARYS) != 0;
    if (*verdict & IS_ROOT)
        block->reach = REACHED;
}

static void count_lost(heap_tallies *found, const wispi_array *scanned)
{
    wispi_map held = {0}; /* By tally and holding origin: an index into the bytes. */
    wispi_array bytes = {0};
    EACH (const scanned_block, block, *scanned) {
        heap_tally *tally =
            block->reach == REACHED ? NULL : tally_of(found, block->origin, block->size);
        if (tally)
            add_amounts(&tally->sums.lost, (block_amount){1, block->size});
        if (!tally || block->reach == LOST)
            continue;
        uint32_t holder = WISPI_AT(scanned_block, *scanned, block->holder)->origin;
        uint32_t number = number_of(found, tally);
        tally->sums.indirect_bytes += block->size;
        tally->holder = tally->holder ? tally->holder : holder + 1;
        uint32_t best = wispi_map_index(&held, wispi_key(number, tally->holder - 1));
        uint64_t *sum =
            item_at(&bytes, sizeof *sum, wispi_map_index(&held, wispi_key(number, holder)));
        if ((*sum += block->size) > *WISPI_AT(uint64_t, bytes, best))
            tally->holder = holder + 1;
    }
    wispi_map_free(&held);
    wispi_array_free(&bytes);
}

/* If a free may be missing, or an allocation, any block might be called lost. */
static void scan_processes(heap_tallies *found, runtime_judge *judge)
{
    const wispi_trace *trace = found->request->filter->trace;
    wispi_losses losses = wispi_count_losses(trace);
    bool has_unseen_blocks = has_unwatched_blocks(trace);
    EACH (const wispi_fact, fact, trace->facts)
        has_unseen_blocks |= tells_of_no_heap(trace, fact);
    for (uint32_t i = 0; i < found->processes.count; i++) {
        process_memory *memory = memory_of(&found->memory, i);
        process_blocks *blocks = blocks_of(found, i);
        memory->has_older_blocks |= has_unseen_blocks;
        memory->is_scanned &= !losses.events && !losses.damage &&
                              !wispi_source_of(trace, i)->header.taken_ns &&
                              found->request->live_at == WISPI_END_OF_TIME &&
                              blocks->scanned.count <= MAX_SCANNED_BLOCKS;
        blocks->scanned.count = memory->is_scanned ? blocks->scanned.count : 0;
        EACH (scanned_block, block, blocks->scanned)
            judge_block(found, block, judge);
        find_lost_blocks(&blocks->scanned, memory, &blocks->mappings);
        count_lost(found, &blocks->scanned);
        wispi_array_free(&blocks->scanned);
        wispi_array_free(&blocks->mappings);
    }
}

static void excuse_leaks(const heap_request *request, const block_origin *origin, heap_sums *sums,
                         runtime_judge *judge)
{
    const wispi_trace *trace = request->filter->trace;
    if (!request->counts_runtime && wispi_site_at(trace, origin->site)->flags & WISPI_SITE_PROBE &&
        owner_of_block(judge, trace, origin->stack, sums->largest) != OF_PROGRAM) {
        sums->runtime = (block_amount){sums->leaked.blocks - sums->lost.blocks,
                                       sums->leaked.bytes - sums->lost.bytes};
        sums->leaked = sums->lost;
    }
    if (is_suppressed(request->accepted, trace, origin->stack, origin->site)) {
        sums->suppressed = sums->leaked;
        sums->leaked = sums->lost = (block_amount){0};
        sums->indirect_bytes = 0;
    }
}

static void keep_lost(const heap_tallies *found, const block_heap *heap, heap_sums *sums)
{
    if (!heap->is_malloc || !memory_of(&found->memory, heap->process)->is_scanned)
        sums->unscanned = sums->leaked;
    if (found->request->wants_only_lost)
        sums->leaked = sums->lost;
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
    const wispi_trace *trace = request->filter->trace;
    int64_t start = WISPI_MAX(request->filter->range.from, 0);
    int64_t end = WISPI_MIN(WISPI_MIN(request->filter->range.to, request->live_at), trace->end);
    const wispi_fact *limit = find_fact(trace, WISPI_TIME_UP_FACT);
    int64_t time_up = limit ? time_in_fact(trace, limit->process, WISPI_TIME_UP_FACT) : INT64_MAX;
    *found = (heap_tallies){.request = request,
                            .growth_start = start,
                            .growth_duration = WISPI_MAX(WISPI_MIN(end, time_up) - start, 1),
                            .time_up = time_up};
    if (request->looks_at_memory) {
        found->memory = read_trace_memory(trace, false);
        wispi_extend(&found->processes, sizeof(process_blocks), trace->processes.count);
    }
    open_blocks(&found->blocks, request->filter, "Matching blocks");
    while ((change = next_block_change(&found->blocks))) {
        if (found->choices.count < found->blocks.origins.count ||
            change->heap >= found->heaps.count)
            catch_up(found);
        follow(found, change);
    }
    catch_up(found);
    find_leaders(found);
    find_unseen_allocator(found);
    scan_processes(found, &judge);
    EACH (heap_tally, tally, found->tallies) {
        const block_origin *origin = origin_at(&found->blocks, tally->origin);
        heap_state *heap = state_of(found, origin->heap);
        note_peak(tally, heap);
        if (tally->sums.leaked.blocks)
            excuse_leaks(request, origin, &tally->sums, &judge);
        if (request->looks_at_memory)
            keep_lost(found, heap_at(&found->blocks, origin->heap), &tally->sums);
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
    wispi_array_free(&found->verdicts);
    wispi_array_free(&found->processes);
    wispi_array_free(&found->growth);
    free_trace_memory(&found->memory);
}
