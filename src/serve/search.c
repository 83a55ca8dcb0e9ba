/* The next or the last span, mark or note with some text or name. */
#include "base/memory.h"
#include "os/os.h"
#include "serve/matching.h"

/* After this long with nothing found, the page hears how far the search has come. */
enum { PATIENCE_NS = 500000000 };

static int compare_hits(const hit *a, const hit *b)
{
    int order = COMPARE(a->item.start, b->item.start);
    order = order ? order : COMPARE(a->row, b->row);
    return order ? order : COMPARE(a->item.depth, b->item.depth);
}

typedef struct item_search {
    item_matcher matcher;
    int direction;
    hit from, best; /* Without a row, `from` is before or after all items at its time. */
} item_search;

static void search_items(item_search *search, const zoom_row *row, const item_set *set)
{
    EACH (zoom_item, item, set->items) {
        hit found = {row, *item};
        bool is_past = search->from.row
                           ? compare_hits(&found, &search->from) == search->direction
                           : COMPARE(item->start, search->from.item.start) != -search->direction;
        if (is_past &&
            (!search->best.row || compare_hits(&search->best, &found) == search->direction) &&
            matches(&search->matcher, set, item))
            search->best = found;
    }
}

/* A heap of the leaves that lie that way, nearest first. */
static wispi_array leaves_ahead(const item_search *search, const wispi_array *leaves)
{
    wispi_array heap = {0};
    int64_t time = search->from.item.start;
    for (size_t i = 0; i < leaves->count; i++) {
        const zoom_leaf *leaf = WISPI_AT(zoom_leaf, *leaves, i);
        int64_t near = search->direction > 0 ? leaf->starts.from - time : time - leaf->starts.to;
        int64_t far = search->direction > 0 ? leaf->starts.to - time : time - leaf->starts.from;
        if (far >= 0 && (search->matcher.pattern || leaf->row->kind == ROW_SPANS))
            wispi_heap_push(&heap, (uint64_t)WISPI_MAX(near, 0), 0, i);
    }
    return heap;
}

void answer_search(api_call *call)
{
    const char *group = find_parameter(call, "group"),
               *text = group ? NULL : text_parameter(call, "text");
    item_search search = {.direction = find_parameter(call, "backwards") ? -1 : 1,
                          .from.item.start = time_parameter(call, "start")};
    if (find_parameter(call, "row")) {
        search.from.row = row_parameter(call);
        search.from.item.depth = (uint16_t)number_parameter(call, "depth", DEEPEST_SHOWN);
    }
    if (should_stop(call->status))
        return;
    search.matcher = new_matcher(call->trace, group, text);
    wispi_array leaves = list_leaves(call->index), heap = leaves_ahead(&search, &leaves);
    uint64_t due = wispi_os_monotonic_ns() + PATIENCE_NS;
    int64_t time = search.from.item.start;
    cell resume = NO_CELL;
    item_set set = {0};
    while (heap.count && !call->found_damage && !should_stop(call->status) &&
           resume.type == CELL_EMPTY) {
        wispi_ranked next = wispi_heap_pop(&heap);
        const zoom_leaf *leaf = WISPI_AT(zoom_leaf, leaves, next.item);
        if (search.best.row &&
            (int64_t)next.rank > (search.best.item.start - time) * search.direction)
            break;
        if (!search.best.row && next.rank && wispi_os_monotonic_ns() > due)
            resume = TIME_CELL(time + (int64_t)next.rank * search.direction);
        else if (read_leaf(call->index, leaf, &set))
            search_items(&search, leaf->row, &set);
        else
            call->found_damage = true;
        empty_items(&set);
    }
    put_hit(call, "found", &search.best);
    put_fact(call->out, "resume_ns", NULL, resume);
    free_items(&set);
    wispi_array_free(&heap);
    wispi_array_free(&leaves);
    free_matcher(&search.matcher);
}
