/* The costs are a flow from callers to callees, which is split into paths. */
#include "import/profiles/call_graph.h"

#include "base/memory.h"

#include <stdlib.h>

/* Less than this part of the whole is not shared out, but goes to whichever caller has room. That
 * keeps the number of paths near that of the costs. */
enum { SMALLEST_SHARE = 5000, MAX_ENTRIES = 1 << 25, MAX_STEPS = 1 << 29 };

typedef enum { UNSEEN, ON_PATH, FINISHED } visit_state;

typedef struct graph_node {
    size_t first_cost, end_cost, next_cost;
    wispi_array calls;   /* graph_cost *: those that lead to it. */
    wispi_array entries; /* path_entry */
    uint64_t total;
    visit_state state;
    bool is_called;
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
    uint64_t whole, smallest, entries, steps;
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

static graph_cost *call_from(const unfolding *work, const wispi_array *path, size_t index)
{
    return work->costs + work->nodes[*WISPI_AT(uint32_t, *path, index)].next_cost;
}

/* The last call on the path leads back into it. To take the same amount from each call of that
 * cycle breaks it, and leaves what flows into and out of each function in balance. */
static void cancel_cycle(unfolding *work, wispi_array *path)
{
    size_t first = path->count - 1, end = path->count;
    uint64_t least = call_from(work, path, first)->amount;
    while (*WISPI_AT(uint32_t, *path, first) != call_from(work, path, end - 1)->callee) {
        first--;
        least = WISPI_MIN(least, call_from(work, path, first)->amount);
    }
    for (size_t i = end; i-- > first;) {
        graph_cost *call = call_from(work, path, i);
        call->cyclic += least;
        call->amount -= least;
        while (!call->amount && path->count > i + 1)
            work->nodes[*WISPI_AT(uint32_t, *path, --path->count)].state = UNSEEN;
    }
    if ((work->steps += end - first) > MAX_STEPS)
        refuse_input(work->profile->input,
                     "its cycles of calls are longer than the limit of %d in all", MAX_STEPS);
}

static void order_from(unfolding *work, uint32_t root, wispi_array *path)
{
    work->nodes[root].state = ON_PATH;
    *WISPI_PUSH(uint32_t, *path) = root;
    while (path->count && !should_current_stop()) {
        uint32_t number = *WISPI_AT(uint32_t, *path, path->count - 1);
        graph_node *node = work->nodes + number;
        graph_cost *cost = node->next_cost < node->end_cost ? work->costs + node->next_cost : NULL;
        graph_node *callee =
            cost && cost->callee && cost->amount ? work->nodes + cost->callee : NULL;
        if (!cost) {
            node->state = FINISHED;
            *WISPI_PUSH(uint32_t, work->order) = number;
            path->count--;
        } else if (callee && callee->state == ON_PATH) {
            cancel_cycle(work, path);
        } else if (callee && callee->state == UNSEEN) {
            callee->state = ON_PATH;
            *WISPI_PUSH(uint32_t, *path) = cost->callee;
        } else {
            node->next_cost++;
        }
    }
}

/* A function that is in its own calls has their cost twice, and then keeps what its stacks give. */
static void add_cyclic_calls(const unfolding *work, const cost_graph *graph, uint32_t number)
{
    const graph_cost *first = work->costs + work->nodes[number].first_cost,
                     *end = work->costs + work->nodes[number].end_cost;
    bool is_recursive = wispi_map_get(&graph->deeper_levels, number);
    uint64_t total = 0;
    for (const graph_cost *cost = first; cost < end; cost++) {
        total = capped_sum(total, cost->amount + cost->cyclic);
        is_recursive |= cost->callee == number || total > work->whole;
    }
    for (const graph_cost *cost = first; cost < end && !is_recursive; cost++) {
        const graph_node *callee = work->nodes + cost->callee;
        if (cost->cyclic)
            add_cyclic_call(work->profile,
                            inner_stack(work->profile,
                                        inner_stack(work->profile, 0, cost->location),
                                        work->costs[callee->first_cost].location),
                            cost->cyclic);
    }
}

static uint64_t part_of(uint64_t amount, uint64_t part, uint64_t whole)
{
    return WISPI_MIN((uint64_t)((double)amount * ((double)part / (double)whole)), amount);
}

/* Makes what flows into a function equal what flows out. They differ for a function that also ran
 * with no caller, and in a file that is not quite exact. */
static void balance(unfolding *work, graph_node *node)
{
    uint64_t given = 0;
    for (size_t i = node->first_cost; i < node->end_cost; i++)
        node->total = capped_sum(node->total, work->costs[i].amount);
    EACH (graph_cost *, call, node->calls)
        given = capped_sum(given, (*call)->amount);
    if (given < node->total) {
        *WISPI_PUSH(path_entry, node->entries) = (path_entry){0, node->total - given};
        return;
    }
    uint64_t left = node->total;
    EACH (graph_cost *, each, node->calls) {
        graph_cost *call = *each;
        uint64_t amount =
            left == given || !given ? call->amount : part_of(left, call->amount, given);
        amount = call->amount >= given ? left : WISPI_MIN(amount, left);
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
        work.whole = capped_sum(work.whole, work.costs[i].callee ? 0 : work.costs[i].amount);
    }
    work.smallest = work.whole / SMALLEST_SHARE + 1;
    for (int takes_any = 0; takes_any < 2; takes_any++)
        for (uint32_t i = 1; i <= graph->functions; i++)
            if (work.nodes[i].state == UNSEEN && (takes_any || !work.nodes[i].is_called))
                order_from(&work, i, &path);
    EACH (graph_cost, cost, graph->costs)
        if (cost->callee && cost->amount && work.nodes[cost->callee].state == FINISHED)
            *WISPI_PUSH(graph_cost *, work.nodes[cost->callee].calls) = cost;
    EACH (uint32_t, number, work.order)
        add_cyclic_calls(&work, graph, *number);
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
    wispi_map_free(&graph->deeper_levels);
}
