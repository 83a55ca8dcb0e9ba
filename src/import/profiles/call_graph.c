/* The costs are a flow from callers to callees, which is split into paths. */
#include "import/profiles/call_graph.h"

#include "base/memory.h"

#include <stdlib.h>

/* Less than this part of the whole is not shared out, but goes to whichever caller has room. That
 * keeps the number of paths near that of the costs. */
enum { SMALLEST_SHARE = 5000, MAX_ENTRIES = 1 << 25 };

typedef enum { UNSEEN, ON_PATH, FINISHED } visit_state;

typedef struct graph_node {
    size_t first_cost, end_cost, next_cost;
    wispi_array calls;   /* graph_cost *: those that lead to it. */
    wispi_array entries; /* path_entry */
    uint64_t total;
    visit_state state;
    bool is_called, is_adjusted;
} graph_node;

/* A way into a function, and how much came by it. */
typedef struct path_entry {
    uint32_t stack;
    uint64_t amount;
} path_entry;

typedef struct unfolding {
    profile_builder *profile;
    graph_cost *costs;
    graph_node *nodes;
    wispi_array order; /* uint32_t: callees before their callers. */
    uint64_t smallest, entries;
} unfolding;

static uint64_t capped_sum(uint64_t a, uint64_t b)
{
    const uint64_t most = UINT64_C(1) << 62;
    return WISPI_MIN(WISPI_MIN(a, most) + WISPI_MIN(b, most), most);
}

void add_cost(cost_graph *graph, graph_cost cost)
{
    graph_cost *sum =
        item_at(&graph->costs, sizeof *sum,
                wispi_map_index(&graph->numbers, wispi_key(cost.location, cost.callee)));
    cost.amount = capped_sum(cost.amount, sum->amount);
    *sum = cost;
    graph->functions = WISPI_MAX(graph->functions, WISPI_MAX(cost.function, cost.callee));
}

static int in_functions_largest_first(const void *first, const void *second)
{
    const graph_cost *a = first, *b = second;
    int order = COMPARE(a->function, b->function);
    order = order ? order : COMPARE(b->amount, a->amount);
    return order ? order
                 : COMPARE(wispi_key(a->location, a->callee), wispi_key(b->location, b->callee));
}

/* A call that closes a cycle is dropped: its cost is already that of the call that began it. */
static void order_from(unfolding *work, uint32_t root, wispi_array *path)
{
    work->nodes[root].state = ON_PATH;
    *WISPI_PUSH(uint32_t, *path) = root;
    while (path->count) {
        uint32_t number = *WISPI_AT(uint32_t, *path, path->count - 1);
        graph_node *node = work->nodes + number;
        if (node->next_cost == node->end_cost) {
            node->state = FINISHED;
            *WISPI_PUSH(uint32_t, work->order) = number;
            path->count--;
            continue;
        }
        graph_cost *cost = work->costs + node->next_cost++;
        graph_node *callee = work->nodes + cost->callee;
        if (cost->callee && callee->state == ON_PATH) {
            cost->amount = 0;
            callee->is_adjusted = node->is_adjusted = true;
        } else if (cost->callee) {
            *WISPI_PUSH(graph_cost *, callee->calls) = cost;
        }
        if (cost->callee && callee->state == UNSEEN) {
            callee->state = ON_PATH;
            *WISPI_PUSH(uint32_t, *path) = cost->callee;
        }
    }
}

static uint64_t part_of(uint64_t amount, uint64_t part, uint64_t whole)
{
    return WISPI_MIN((uint64_t)((double)amount * ((double)part / (double)whole)), amount);
}

/* Makes what flows into a function equal what flows out. They differ only around cycles, and for a
 * function that also ran with no caller. */
static void balance(unfolding *work, graph_node *node)
{
    uint64_t given = 0;
    for (size_t i = node->first_cost; i < node->end_cost; i++)
        node->total = capped_sum(node->total, work->costs[i].amount);
    EACH (graph_cost *, call, node->calls)
        given = capped_sum(given, (*call)->amount);
    if (given < node->total && (!given || !node->is_adjusted)) {
        *WISPI_PUSH(path_entry, node->entries) = (path_entry){0, node->total - given};
        return;
    }
    uint64_t left = node->total;
    EACH (graph_cost *, each, node->calls) {
        graph_cost *call = *each;
        uint64_t amount =
            left == given || !given ? call->amount : part_of(left, call->amount, given);
        amount = call->amount >= given ? left : WISPI_MIN(amount, left);
        work->nodes[call->function].is_adjusted |= amount != call->amount;
        given -= WISPI_MIN(call->amount, given);
        left -= call->amount = amount;
    }
}

static void pass_on(unfolding *work, path_entry *entry, graph_cost *cost, uint64_t amount)
{
    if (!amount)
        return;
    uint32_t stack = inner_stack(work->profile, entry->stack, cost->location);
    entry->amount -= amount;
    cost->amount -= amount;
    if (cost->callee)
        *WISPI_PUSH(path_entry, work->nodes[cost->callee].entries) = (path_entry){stack, amount};
    else
        add_sample(work->profile, (profile_sample){.stack = stack, .amount = amount});
    if (++work->entries > MAX_ENTRIES)
        refuse_input(work->profile->input, "it has more call paths than the limit of %d",
                     MAX_ENTRIES);
}

static int by_stack(const void *first, const void *second)
{
    return COMPARE(((const path_entry *)first)->stack, ((const path_entry *)second)->stack);
}

static void merge_entries(wispi_array *entries)
{
    path_entry *kept = entries->items;
    sort_items(entries, sizeof *kept, by_stack);
    for (size_t i = 1; i < entries->count; i++) {
        path_entry next = *WISPI_AT(path_entry, *entries, i);
        if (next.stack == kept->stack)
            kept->amount += next.amount;
        else
            *++kept = next;
    }
    entries->count = entries->count ? (size_t)(kept - (path_entry *)entries->items) + 1 : 0;
}

static void share_out(unfolding *work, graph_node *node)
{
    graph_cost *first = work->costs + node->first_cost, *end = work->costs + node->end_cost;
    uint64_t *whole = allocate((size_t)(end - first) + 1, sizeof *whole);
    qsort(first, (size_t)(end - first), sizeof *first, in_functions_largest_first);
    for (graph_cost *cost = first; cost < end; cost++)
        whole[cost - first] = cost->amount;
    merge_entries(&node->entries);
    EACH (path_entry, entry, node->entries) {
        uint64_t came = node->entries.count > 1 ? entry->amount : 0, share;
        for (graph_cost *cost = first;
             cost < end &&
             (share = part_of(came, whole[cost - first], node->total)) >= work->smallest;
             cost++)
            pass_on(work, entry, cost, WISPI_MIN(share, WISPI_MIN(entry->amount, cost->amount)));
    }
    EACH (path_entry, entry, node->entries)
        for (; entry->amount && first < end; first += !first->amount)
            pass_on(work, entry, first, WISPI_MIN(entry->amount, first->amount));
    free(whole);
}

void unfold_graph(cost_graph *graph, profile_builder *profile)
{
    wispi_array path = {0};
    wispi_map_free(&graph->numbers);
    sort_items(&graph->costs, sizeof(graph_cost), in_functions_largest_first);
    unfolding work = {.profile = profile,
                      .costs = graph->costs.items,
                      .nodes = allocate(graph->functions + (size_t)1, sizeof(graph_node))};
    for (size_t i = 0; i < graph->costs.count; i++) {
        graph_node *node = work.nodes + work.costs[i].function;
        if (!node->end_cost)
            node->first_cost = node->next_cost = i;
        node->end_cost = i + 1;
        work.nodes[work.costs[i].callee].is_called = true;
        work.smallest = capped_sum(work.smallest, work.costs[i].callee ? 0 : work.costs[i].amount);
    }
    work.smallest = work.smallest / SMALLEST_SHARE + 1;
    for (int takes_any = 0; takes_any < 2; takes_any++)
        for (uint32_t i = 1; i <= graph->functions; i++)
            if (work.nodes[i].state == UNSEEN && (takes_any || !work.nodes[i].is_called))
                order_from(&work, i, &path);
    EACH (uint32_t, number, work.order)
        balance(&work, work.nodes + *number);
    for (size_t i = work.order.count; i--;) {
        graph_node *node = work.nodes + *WISPI_AT(uint32_t, work.order, i);
        if (node->total && !should_current_stop())
            share_out(&work, node);
        wispi_array_free(&node->calls);
        wispi_array_free(&node->entries);
    }
    free(work.nodes);
    wispi_array_free(&work.order);
    wispi_array_free(&path);
    wispi_array_free(&graph->costs);
}
