/* The next or the last item with some text or name, and how many there are. */
#include "base/memory.h"
#include "base/parallel.h"
#include "os/os.h"
#include "serve/matching.h"

#include <stdlib.h>

/* After this long with nothing found, the page hears how far the search has come. */
enum { PATIENCE_NS = 500000000 };

static int compare_places(const hit *a, const hit *b)
{
    int order = COMPARE(a->item.start, b->item.start);
    order = order ? order : COMPARE(a->row, b->row);
    return order ? order : COMPARE(a->item.depth, b->item.depth);
}

typedef struct item_search {
    item_matcher matcher;
    int direction;
    bool stays; /* In the row and at the depth of `from`. */
    int64_t shortest;
    hit from, best; /* Without a row, `from` is before or after all items at its time. */
} item_search;

static bool is_wanted(item_search *search, const zoom_row *row, const item_set *set,
                      const zoom_item *item)
{
    return (!search->stays || item->depth == search->from.item.depth) &&
           item->end - item->start >= search->shortest && matches(&search->matcher, row, set, item);
}

static void search_items(item_search *search, const zoom_row *row, const item_set *set)
{
    EACH (zoom_item, item, set->items) {
        hit found = {row, *item, 0};
        bool is_past = search->from.row
                           ? compare_places(&found, &search->from) == search->direction
                           : COMPARE(item->start, search->from.item.start) != -search->direction;
        if (is_past &&
            (!search->best.row || compare_places(&search->best, &found) == search->direction) &&
            is_wanted(search, row, set, item))
            search->best = found;
    }
}

/* Of the items that share a place, finds the first that way: of all, or past the place's ordinal.
 */
static void search_twins(api_call *call, item_search *search, hit place, bool takes_all)
{
    item_set twins = {0};
    if (place.row && is_searched(&search->matcher, place.row))
        list_twins(call, &place, &twins);
    search->best.row = NULL;
    for (size_t i = 0, count = twins.items.count; i < count && !search->best.row; i++) {
        size_t ordinal = search->direction > 0 ? i : count - 1 - i;
        const zoom_item *item = WISPI_AT(zoom_item, twins.items, ordinal);
        if ((takes_all || COMPARE(ordinal, place.ordinal) == search->direction) &&
            is_wanted(search, place.row, &twins, item))
            search->best = (hit){place.row, *item, ordinal};
    }
    free_items(&twins);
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
        if (far >= 0 && (!search->stays || leaf->row == search->from.row))
            wispi_heap_push(&heap, (uint64_t)WISPI_MAX(near, 0), 0, i);
    }
    return heap;
}

/* Returns the time from which to go on if its patience ran out. Leaves that hold that time are read
 * again then, so the more those cost, the longer it goes on. */
static cell search_leaves(api_call *call, item_search *search)
{
    uint64_t began = wispi_os_monotonic_ns(), due = 0;
    wispi_array leaves = list_searched_leaves(call, &search->matcher, wispi_all_time());
    wispi_array heap = leaves_ahead(search, &leaves);
    int64_t time = search->from.item.start;
    cell resume = NO_CELL;
    item_set set = {0};
    while (heap.count && !call->found_damage && !should_stop(call->status) &&
           resume.type == CELL_EMPTY) {
        wispi_ranked next = wispi_heap_pop(&heap);
        const zoom_leaf *leaf = WISPI_AT(zoom_leaf, leaves, next.item);
        if (search->best.row &&
            (int64_t)next.rank > (search->best.item.start - time) * search->direction)
            break;
        if (next.rank && !due)
            due = began + PATIENCE_NS + 10 * (wispi_os_monotonic_ns() - began);
        if (!search->best.row && next.rank && !search->stays && wispi_os_monotonic_ns() > due)
            resume = TIME_CELL(time + (int64_t)next.rank * search->direction);
        else if (read_leaf(call->index, leaf, &set))
            search_items(search, leaf->row, &set);
        else
            call->found_damage = true;
        empty_items(&set);
    }
    search_twins(call, search, search->best, true);
    free_items(&set);
    wispi_array_free(&heap);
    wispi_array_free(&leaves);
    return resume;
}

void answer_search(api_call *call)
{
    item_search search = {
        .matcher = new_matcher(call),
        .direction = find_parameter(call, "backwards") ? -1 : 1,
        .stays = find_parameter(call, "stay"),
        .shortest = find_parameter(call, "shortest") ? time_parameter(call, "shortest") : 0,
        .from.item.start = time_parameter(call, "start")};
    if (find_parameter(call, "row") || search.stays)
        search.from = id_parameter(call);
    if (!should_stop(call->status)) {
        search_twins(call, &search, search.from, false);
        cell resume = search.best.row ? NO_CELL : search_leaves(call, &search);
        put_hit(call, "found", &search.best);
        put_fact(call->out, "resume_ns", NULL, resume);
    }
    free_matcher(&search.matcher);
}

/* Each is on a cache line of its own. */
typedef struct match_count {
    uint64_t count, padding[15];
} match_count;

static void count_match(void *state, const hit *found)
{
    (void)found;
    ((match_count *)state)->count++;
}

void answer_count(api_call *call)
{
    match_count *counts = allocate(core_count(), sizeof *counts);
    uint64_t sum = 0;
    visit_matches(call, wispi_all_time(), counts, sizeof *counts, count_match);
    for (size_t i = 0; i < core_count(); i++)
        sum += counts[i].count;
    put_fact(call->out, "count", NULL, COUNT_CELL(sum));
    free(counts);
}

typedef struct span_choice {
    wispi_range range;
    uint32_t track; /* Plus one, or zero for any. */
    uint16_t depth;
    hit best;
} span_choice;

/* Of those that fill as much of the range, the shortest fits it best. */
static void offer_span_in_range(void *state, const hit *found)
{
    span_choice *choice = state;
    const zoom_item *item = &found->item, *best = &choice->best.item;
    if (!found->row || (choice->track && found->row->owner != choice->track - 1) ||
        item->depth < choice->depth || item->start > choice->range.to ||
        item->end < choice->range.from)
        return;
    int order = COMPARE(wispi_within(choice->range, item->start, item->end),
                        wispi_within(choice->range, best->start, best->end));
    order = order ? order : COMPARE(best->end - best->start, item->end - item->start);
    if (!choice->best.row || order > 0 || (!order && compare_places(found, &choice->best) < 0))
        choice->best = *found;
}

void answer_longest(api_call *call)
{
    span_choice all = {.range = {time_parameter(call, "from"), time_parameter(call, "to")},
                       .track = find_parameter(call, "thread_id")
                                    ? (uint32_t)number_parameter(call, "thread_id", UINT32_MAX)
                                    : 0,
                       .depth = find_parameter(call, "depth")
                                    ? (uint16_t)number_parameter(call, "depth", DEEPEST_SHOWN)
                                    : 0};
    item_search search = {.matcher = new_matcher(call), .direction = 1};
    span_choice *choices = allocate(core_count(), sizeof *choices);
    for (size_t i = 0; i < core_count(); i++)
        choices[i] = all;
    visit_matches(call, all.range, choices, sizeof *choices, offer_span_in_range);
    for (size_t i = 0; i < core_count(); i++)
        offer_span_in_range(&all, &choices[i].best);
    search.direction = all.best.item.end > all.best.item.start ? 1 : -1;
    search_twins(call, &search, all.best, true);
    put_hit(call, "found", &search.best);
    free_matcher(&search.matcher);
    free(choices);
}
