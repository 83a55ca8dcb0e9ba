/* Makes stacks of a profile that has only the cost of each line, and of each call from a line.
 * They add up to exactly those costs. Beneath a function with several callers, each caller gets the
 * same mix, since the file does not tell. What flows around a cycle of calls is kept apart. */
#ifndef PROFILES_CALL_GRAPH_H
#define PROFILES_CALL_GRAPH_H

#include "import/profiles/builder.h"

typedef struct graph_cost {
    uint32_t function, callee; /* From 1. A line's own cost has no callee. */
    uint32_t location;
    uint64_t amount;
    uint64_t cyclic; /* Of a call: what has been taken from its amount. */
} graph_cost;

/* Zero it. */
typedef struct cost_graph {
    wispi_array costs; /* graph_cost */
    wispi_map numbers;
    uint32_t functions;
    wispi_map deeper_levels; /* Functions that stand for all further levels of a recursion. */
} cost_graph;

void add_cost(cost_graph *graph, graph_cost cost);
/* Adds the samples, and frees the graph. */
void unfold_graph(cost_graph *graph, profile_builder *profile);

#endif
