/* Numbers the events of all rows in the order of time. The index knows how many each leaf has, so
 * only the leaves around a place are read. */
#include "tsp/tsp.h"

#ifdef CAN_SERVE_TSP

uint64_t count_events(const zoom_index *index)
{
    uint64_t count = 0;
    EACH (zoom_row, row, index->rows)
        count += is_listed(row) ? row->count : 0;
    return count;
}

wispi_array list_event_leaves(const zoom_index *index)
{
    wispi_array leaves = {0};
    EACH (zoom_row, row, index->rows)
        if (is_listed(row))
            list_leaves(index, row, wispi_all_time(), &leaves);
    return leaves;
}

int in_event_order(const void *first, const void *second)
{
    const listed_event *a = first, *b = second;
    int order = COMPARE(a->item.start, b->item.start);
    order = order ? order : COMPARE(a->row, b->row);
    order = order ? order : COMPARE(a->item.depth, b->item.depth);
    return order ? order : COMPARE(wispi_key(a->leaf, a->place), wispi_key(b->leaf, b->place));
}

void read_window(api_call *api, const wispi_array *leaves, wispi_range starts, event_window *window)
{
    item_set set = {0};
    EACH (zoom_leaf, leaf, *leaves) {
        window->before += leaf->starts.to < starts.from ? leaf->count : 0;
        if (leaf->starts.to < starts.from || leaf->starts.from > starts.to ||
            should_stop(api->status))
            continue;
        empty_items(&set);
        api->found_damage |= !read_leaf(api->index, leaf, &set);
        for (uint32_t i = 0; i < set.items.count && !api->found_damage; i++) {
            const zoom_item *item = WISPI_AT(zoom_item, set.items, i);
            window->before += item->start < starts.from;
            if (item->start < starts.from || item->start > starts.to)
                continue;
            window->texts.items.count = 0;
            add_item(&window->texts, *item, text_of_item(&set, item));
            *WISPI_PUSH(listed_event, window->events) = (listed_event){
                leaf->row, *WISPI_AT(zoom_item, window->texts.items, 0), leaf->node, i};
        }
    }
    sort_items(&window->events, sizeof(listed_event), in_event_order);
    free_items(&set);
}

/* Returns the first time by which the leaves that have begun, or else ended, have that many. */
static int64_t time_with(const wispi_array *leaves, uint64_t count, bool have_ended)
{
    int64_t low = 0, high = 0;
    EACH (zoom_leaf, leaf, *leaves)
        high = WISPI_MAX(high, leaf->starts.to);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        uint64_t sum = 0;
        EACH (zoom_leaf, leaf, *leaves)
            sum += (have_ended ? leaf->starts.to : leaf->starts.from) <= middle ? leaf->count : 0;
        if (sum >= count)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

wispi_range starts_of_events(const wispi_array *leaves, uint64_t first, uint64_t count)
{
    return (wispi_range){time_with(leaves, first + 1, false),
                         time_with(leaves, first + count, true)};
}

void free_window(event_window *window)
{
    wispi_array_free(&window->events);
    free_items(&window->texts);
    *window = (event_window){0};
}

#endif
