/* Goes down a row's tree until the nodes are as fine as the view. */
#include "base/memory.h"
#include "base/parallel.h"
#include "zoom/nodes.h"

typedef struct query {
    const zoom_index *index;
    wispi_range reach;
    wispi_array nodes; /* const zoom_node * */
    pthread_mutex_t lock;
    zoom_grid grid;
    bool wants_leaves, is_damaged;
} query;

static void find_nodes(query *asked, const zoom_node *root)
{
    wispi_array pending = {0};
    *WISPI_PUSH(const zoom_node *, pending) = root;
    while (pending.count) {
        const zoom_node *node = *WISPI_AT(const zoom_node *, pending, --pending.count);
        if (node->range.to < asked->reach.from || node->range.from > asked->reach.to)
            continue;
        if (node->has_chunks || !node->end_child ||
            (!asked->wants_leaves && node->level <= asked->grid.view.level))
            *WISPI_PUSH(const zoom_node *, asked->nodes) = node;
        else
            for (size_t child = node->end_child; child > node->first_child; child--)
                *WISPI_PUSH(const zoom_node *, pending) = node_at(asked->index, child - 1);
    }
    wispi_array_free(&pending);
}

static void offer_node(void *context, size_t worker, size_t number)
{
    query *asked = context;
    const zoom_node *node = *WISPI_AT(const zoom_node *, asked->nodes, number);
    unsigned level = asked->grid.view.level;
    item_set set = {0};
    bool is_sound = true;
    (void)worker;
    if (node->level > level && node->has_chunks)
        read_chunks_of(asked->index->trace, node, level, &set);
    else
        is_sound = read_block(asked->index, node, &set);
    pthread_mutex_lock(&asked->lock);
    offer_items(&asked->grid, &set);
    asked->is_damaged |= !is_sound;
    pthread_mutex_unlock(&asked->lock);
    free_items(&set);
}

static bool fill_view(const zoom_index *index, const zoom_row *row, const zoom_view *view,
                      item_set *result)
{
    enum { NODES_A_WORKER = 4 };
    query asked = {.index = index,
                   .reach = reach_of(view),
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .grid = new_grid(view, row->kind)};
    find_nodes(&asked, node_at(index, row->root));
    /* Of values at one time, the one that is offered last is the latest. */
    size_t workers = has_values(row->kind) ? 1 : asked.nodes.count / NODES_A_WORKER + 1;
    run_jobs(workers > 1 ? WISPI_MIN(workers, core_count()) : 1, asked.nodes.count, offer_node,
             &asked);
    finish_grid(&asked.grid, result);
    wispi_array_free(&asked.nodes);
    return !asked.is_damaged;
}

/* Looks at ever larger cells, ever further back. */
static bool add_value_before(const zoom_index *index, const zoom_row *row, const zoom_view *view,
                             item_set *result)
{
    int64_t edge = reach_of(view).from;
    item_set found = {0};
    bool is_sound = true;
    for (unsigned level = view->level; is_sound && !found.items.count && edge > row->range.from;
         level++) {
        if (!(edge >> level & 1))
            continue;
        edge -= INT64_C(1) << level;
        is_sound = fill_view(index, row, &(zoom_view){{edge, edge}, level, 0, 0}, &found);
    }
    if (found.items.count)
        add_item(result, *WISPI_AT(zoom_item, found.items, found.items.count - 1),
                 (wispi_bytes){0});
    free_items(&found);
    return is_sound;
}

/* Arrows that share a pixel go to different places, so all are given unless they are very many. */
static bool has_few_items(const zoom_index *index, const zoom_row *row, wispi_range range)
{
    wispi_array leaves = {0};
    bool are_few =
        list_leaves(index, row, range, &leaves) <= BLOCK_ITEMS && leaves.count <= MAX_CHILDREN;
    wispi_array_free(&leaves);
    return are_few;
}

bool query_zoom(const zoom_index *index, const zoom_row *row, zoom_view view, item_set *result)
{
    view.end_depth = WISPI_MIN(view.end_depth, row->depths);
    if (row->kind == ROW_ARROWS && has_few_items(index, row, view.range))
        return read_range(index, row, view.range, result);
    if (has_values(row->kind))
        return add_value_before(index, row, &view, result) && fill_view(index, row, &view, result);
    return view.first_depth >= view.end_depth || fill_view(index, row, &view, result);
}

uint64_t list_leaves(const zoom_index *index, const zoom_row *row, wispi_range range,
                     wispi_array *leaves)
{
    query asked = {.index = index, .reach = range, .wants_leaves = true};
    uint64_t inside = 0;
    find_nodes(&asked, node_at(index, row->root));
    EACH (const zoom_node *, each, asked.nodes) {
        const zoom_node *node = *each;
        inside += node->range.from >= range.from && node->range.to <= range.to ? node->count : 0;
        *WISPI_PUSH(zoom_leaf, *leaves) = (zoom_leaf){row,
                                                      {node->range.from, node->last_start},
                                                      (uint32_t)(node - node_at(index, 0)),
                                                      node->count};
    }
    wispi_array_free(&asked.nodes);
    return inside;
}

bool read_leaf(const zoom_index *index, const zoom_leaf *leaf, item_set *result)
{
    const zoom_node *node = node_at(index, leaf->node);
    if (node->has_chunks)
        read_chunks_of(index->trace, node, 0, result);
    return node->has_chunks || read_block(index, node, result);
}

bool read_range(const zoom_index *index, const zoom_row *row, wispi_range range, item_set *result)
{
    wispi_array leaves = {0};
    item_set set = {0};
    bool is_sound = true;
    list_leaves(index, row, range, &leaves);
    EACH (zoom_leaf, leaf, leaves) {
        is_sound = is_sound && read_leaf(index, leaf, &set);
        EACH (zoom_item, item, set.items)
            if (is_sound && item->start <= range.to && item->end >= range.from)
                add_item(result, *item, text_of_item(&set, item));
        empty_items(&set);
    }
    free_items(&set);
    wispi_array_free(&leaves);
    return is_sound;
}
