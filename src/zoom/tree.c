/* Joins each row's leaves, four at a time, until one node is left. */
#include "base/memory.h"
#include "base/parallel.h"
#include "zoom/nodes.h"

#include <errno.h>

static int by_row_then_time(const void *first, const void *second)
{
    const zoom_node *a = first, *b = second;
    int order = COMPARE(a->row, b->row);
    order = order ? order : COMPARE(b->is_settled, a->is_settled);
    order = order ? order : COMPARE(a->range.from, b->range.from);
    return order ? order : COMPARE(a->offset, b->offset);
}

static zoom_node parent_of(const zoom_index *index, size_t first, size_t end)
{
    zoom_node parent = *node_at(index, first);
    for (const zoom_node *child = node_at(index, first + 1); child < node_at(index, end); child++) {
        parent.range.from = WISPI_MIN(parent.range.from, child->range.from);
        parent.range.to = WISPI_MAX(parent.range.to, child->range.to);
        parent.last_start = WISPI_MAX(parent.last_start, child->last_start);
        parent.count += child->count;
        parent.depths = WISPI_MAX(parent.depths, child->depths);
        parent.level = WISPI_MAX(parent.level, child->level);
        parent.is_settled &= child->is_settled && end - first == MAX_CHILDREN;
    }
    unsigned level = level_for((wispi_range){parent.range.from, parent.last_start}, BLOCK_CELLS);
    parent.level = end - first > 1 ? (uint8_t)WISPI_MAX(parent.level, level) : parent.level;
    parent.first_child = (uint32_t)first;
    parent.end_child = (uint32_t)end;
    parent.has_chunks = false;
    return parent;
}

static uint64_t key_of_children(const zoom_index *index, const zoom_node *parent)
{
    uint64_t key = 0;
    for (size_t child = parent->first_child; child < parent->end_child; child++)
        key = (key ^ key >> 29 ^ node_at(index, child)->offset) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return key;
}

static bool take_settled_block(const zoom_index *index, zoom_node *parent)
{
    const settled_index *settled = index->settled;
    uint32_t number = wispi_map_get(&settled->parent_numbers, key_of_children(index, parent));
    const zoom_node *known = number ? WISPI_AT(zoom_node, settled->parents, number - 1) : NULL;
    if (known) {
        parent->offset = known->offset;
        parent->size = known->size;
        parent->checksum = known->checksum;
    }
    return known;
}

static void keep_settled_parents(zoom_index *index, size_t first)
{
    for (size_t i = first; i < index->nodes.count; i++) {
        const zoom_node *parent = node_at(index, i);
        uint32_t *number = parent->is_settled ? wispi_map_at(&index->settled->parent_numbers,
                                                             key_of_children(index, parent))
                                              : NULL;
        if (number && !*number) {
            *WISPI_PUSH(zoom_node, index->settled->parents) = *parent;
            *number = (uint32_t)index->settled->parents.count;
        }
    }
}

typedef struct generation {
    zoom_writer *writer;
    size_t first;
} generation;

/* An only child lends its block. */
static void fill_parent(void *context, size_t worker, size_t number)
{
    const generation *parents = context;
    const zoom_index *index = parents->writer->index;
    zoom_node *parent = node_at(index, parents->first + number);
    zoom_view view = {{parent->range.from, parent->last_start}, parent->level, 0, parent->depths};
    item_set set = {0};
    (void)worker;
    if (parent->end_child - parent->first_child == 1 ||
        (parent->is_settled && take_settled_block(index, parent)))
        return;
    zoom_grid grid = new_grid(&view, kind_of_row(parent->row));
    for (size_t child = parent->first_child; child < parent->end_child; child++) {
        if (!read_block(index, node_at(index, child), &set) && !WISPI_LOAD(&parents->writer->error))
            WISPI_STORE(&parents->writer->error, EIO);
        offer_items(&grid, &set);
        empty_items(&set);
    }
    finish_grid(&grid, &set);
    write_block(parents->writer, parent, &set);
    free_items(&set);
}

void build_trees(zoom_writer *writer)
{
    zoom_index *index = writer->index;
    sort_items(&index->nodes, sizeof(zoom_node), by_row_then_time);
    for (size_t start = 0, stop; start < (stop = index->nodes.count); start = stop) {
        for (size_t first = start, end; first < stop; first = end) {
            uint64_t row = node_at(index, first)->row;
            for (end = first + 1;
                 end < stop && end - first < MAX_CHILDREN && node_at(index, end)->row == row;)
                end++;
            if (end - first == 1 && (first == start || node_at(index, first - 1)->row != row)) {
                node_at(index, first)->is_root = true;
                continue;
            }
            zoom_node parent = parent_of(index, first, end);
            *WISPI_PUSH(zoom_node, index->nodes) = parent;
        }
        run_jobs(writer->workers, index->nodes.count - stop, fill_parent,
                 &(generation){writer, stop});
        keep_settled_parents(index, stop);
    }
}
