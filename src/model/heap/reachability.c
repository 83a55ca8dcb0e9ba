#include "model/heap/reachability.h"

#include "base/memory.h"

#include <stdlib.h>

enum { RADIX_BITS = 11, FENCE_STEP = 32 };

typedef struct block_graph {
    scanned_block *blocks;
    uint32_t count;
    uint64_t *fences;     /* The address of every so-manyth block, which stay in the cache. */
    uint32_t *first_edge; /* By block, and one more. */
    wispi_array edges;    /* uint32_t: blocks. */
    wispi_array waiting;  /* The same. */
} block_graph;

static void sort_by_address(wispi_array *array)
{
    scanned_block *from = array->items;
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < array->count; i++) {
        varying |= from[i].address ^ from->address;
        is_sorted &= from[i - 1].address <= from[i].address;
    }
    wispi_array other = {0};
    for (unsigned shift = 0; !is_sorted && shift < 64 && varying >> shift; shift += RADIX_BITS) {
        size_t places[(1 << RADIX_BITS) + 1] = {0};
        const uint64_t mask = (1 << RADIX_BITS) - 1;
        shift += (unsigned)__builtin_ctzll(varying >> shift);
        wispi_reserve(&other, array->count * sizeof *from);
        other.count = array->count;
        for (size_t i = 0; i < array->count; i++)
            places[(from[i].address >> shift & mask) + 1]++;
        for (size_t digit = 1; digit <= mask; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < array->count; i++)
            *WISPI_AT(scanned_block, other, places[from[i].address >> shift & mask]++) = from[i];
        wispi_array sorted = other;
        other = *array;
        *array = sorted;
        from = array->items;
    }
    wispi_array_free(&other);
}

static bool holds(const scanned_block *block, uint64_t address)
{
    return address - block->address < block->size || address == block->address;
}

/* Returns WISPI_NONE if no block has the address. Most pointers lead to a close neighbour. */
static uint32_t find_block(const block_graph *graph, uint64_t address, uint32_t near)
{
    uint32_t fence = near / FENCE_STEP, fences = (graph->count + FENCE_STEP - 1) / FENCE_STEP;
    if (address < graph->fences[fence] || address >= graph->fences[fence + 1]) {
        fence = 0;
        for (uint32_t count = fences; count > 1; count -= count / 2)
            fence += graph->fences[fence + count / 2] <= address ? count / 2 : 0;
    }
    uint32_t at = fence * FENCE_STEP;
    for (uint32_t count = WISPI_MIN(FENCE_STEP, graph->count - at); count > 1; count -= count / 2)
        at += graph->blocks[at + count / 2].address <= address ? count / 2 : 0;
    return holds(graph->blocks + at, address) ? at : WISPI_NONE;
}

/* glibc points to a free chunk by its header, which overlaps the last word of the block before. */
static bool is_header_of_free_chunk(const block_graph *graph, uint32_t target, uint64_t address)
{
    const scanned_block *block = graph->blocks + target;
    return address % 16 == 0 && address != block->address &&
           block->address + block->size - address <= 8 &&
           !(target + 1 < graph->count && block[1].address == address + 16);
}

/* glibc adds up to 24 bytes, or a page to a mapped block. Other allocators add up to a quarter. */
static uint64_t extent_of(const scanned_block *block, const process_memory *memory)
{
    return block->size + (memory->uses_slack ? WISPI_MAX(block->size / 4, 24) : 0);
}

/* Addresses must be asked about in rising order, and the ranges be ordered by their starts. */
typedef struct range_cursor {
    const wispi_array *ranges;
    size_t next;
    uint64_t covered;
} range_cursor;

static bool is_covered(range_cursor *cursor, uint64_t address)
{
    const address_range *all = cursor->ranges->items;
    for (; cursor->next < cursor->ranges->count && all[cursor->next].start <= address;
         cursor->next++)
        cursor->covered = WISPI_MAX(cursor->covered, all[cursor->next].end);
    return address < cursor->covered;
}

static void reach(block_graph *graph, uint32_t block)
{
    if (graph->blocks[block].reach != UNSEEN)
        return;
    graph->blocks[block].reach = REACHED;
    *WISPI_PUSH(uint32_t, graph->waiting) = block;
}

/* Where some blocks are not known, any memory outside the known ones may be one of those. */
static void take_pointers(block_graph *graph, const process_memory *memory,
                          const wispi_array *mappings)
{
    range_cursor roots = {.ranges = &memory->roots}, mapped = {.ranges = mappings};
    range_cursor of_allocator = {.ranges = &memory->allocator_roots};
    uint32_t owner = 0, near = 0;
    uint16_t size;
    for (size_t at = 0; at < memory->pointers.count; at += sizeof size + size) {
        const unsigned char *piece = WISPI_AT(unsigned char, memory->pointers, at);
        memcpy(&size, piece, sizeof size);
        pair_reader pairs = {.piece = {piece + sizeof size, piece + sizeof size + size}};
        while (next_pair(&pairs)) {
            uint64_t place = pairs.first;
            uint32_t target = find_block(graph, pairs.second, near);
            if (target == WISPI_NONE)
                continue;
            near = target;
            while (owner + 1 < graph->count && graph->blocks[owner + 1].address <= place)
                graph->first_edge[++owner] = (uint32_t)graph->edges.count;
            if (place - graph->blocks[owner].address < extent_of(graph->blocks + owner, memory)) {
                if (target != owner && graph->edges.count < UINT32_MAX)
                    *WISPI_PUSH(uint32_t, graph->edges) = target;
            } else if (is_covered(&of_allocator, place)) {
                if (!is_header_of_free_chunk(graph, target, pairs.second))
                    reach(graph, target);
            } else if (!place || memory->has_older_blocks || graph->blocks[target].is_librarys ||
                       is_covered(&roots, place) || is_covered(&mapped, place)) {
                reach(graph, target);
            }
        }
    }
    while (owner < graph->count)
        graph->first_edge[++owner] = (uint32_t)graph->edges.count;
}

static uint32_t take_waiting(block_graph *graph)
{
    return *WISPI_AT(uint32_t, graph->waiting, --graph->waiting.count);
}

/* What an earlier head holds comes with it, so of a lost cycle one block stays the head. */
static void claim_what_is_held(block_graph *graph, uint32_t head)
{
    graph->blocks[head].reach = LOST;
    for (*WISPI_PUSH(uint32_t, graph->waiting) = head; graph->waiting.count;) {
        uint32_t from = take_waiting(graph);
        for (uint32_t edge = graph->first_edge[from]; edge < graph->first_edge[from + 1]; edge++) {
            uint32_t number = *WISPI_AT(uint32_t, graph->edges, edge);
            scanned_block *block = graph->blocks + number;
            if (number == head || (block->reach != UNSEEN && block->reach != LOST))
                continue;
            if (block->reach == UNSEEN)
                *WISPI_PUSH(uint32_t, graph->waiting) = number;
            block->reach = LOST_THROUGH_ANOTHER;
            block->holder = head & MAX_SCANNED_BLOCKS;
        }
    }
}

static void point_to_head(scanned_block *blocks, scanned_block *block)
{
    uint32_t head = block->holder;
    while (blocks[head].reach != LOST)
        head = blocks[head].holder;
    for (scanned_block *next; block != blocks + head; block = next) {
        next = blocks + block->holder;
        block->holder = head & MAX_SCANNED_BLOCKS;
    }
}

static int by_start(const void *first, const void *second)
{
    return COMPARE(((const address_range *)first)->start, ((const address_range *)second)->start);
}

void find_lost_blocks(wispi_array *blocks, const process_memory *memory, wispi_array *mappings)
{
    if (!blocks->count)
        return;
    sort_by_address(blocks);
    sort_items(mappings, sizeof(address_range), by_start);
    block_graph graph = {blocks->items, (uint32_t)blocks->count,
                         allocate(blocks->count / FENCE_STEP + 2, sizeof(uint64_t)),
                         .first_edge = allocate(blocks->count + 1, sizeof(uint32_t))};
    for (uint32_t i = 0; i < graph.count; i++) {
        if (i % FENCE_STEP == 0)
            graph.fences[i / FENCE_STEP] = graph.blocks[i].address;
        if (graph.blocks[i].reach == REACHED)
            *WISPI_PUSH(uint32_t, graph.waiting) = i;
    }
    take_pointers(&graph, memory, mappings);
    while (graph.waiting.count) {
        uint32_t from = take_waiting(&graph);
        for (uint32_t edge = graph.first_edge[from]; edge < graph.first_edge[from + 1]; edge++)
            reach(&graph, *WISPI_AT(uint32_t, graph.edges, edge));
    }
    for (uint32_t i = 0; i < graph.count; i++)
        if (graph.blocks[i].reach == UNSEEN)
            claim_what_is_held(&graph, i);
    for (uint32_t i = 0; i < graph.count; i++)
        if (graph.blocks[i].reach == LOST_THROUGH_ANOTHER)
            point_to_head(graph.blocks, graph.blocks + i);
    free(graph.fences);
    free(graph.first_edge);
    wispi_array_free(&graph.edges);
    wispi_array_free(&graph.waiting);
}
