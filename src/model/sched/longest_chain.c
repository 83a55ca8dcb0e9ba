#include "model/sched/longest_chain.h"

#include "base/memory.h"

#include <stdlib.h>

typedef enum { UNSEEN, ENTERED, MEASURED } progress;

/* The longest chain that ends at a point. */
typedef struct arrival {
    uint64_t length;
    uint32_t edges; /* The first that leads here. Once measured, the one on the chain, or zero. */
    progress progress;
} arrival;

typedef struct graph {
    const work_graph *work_graph;
    wispi_flows *flows;
    wispi_paged arrivals; /* By point. */
    wispi_array stack;    /* uint32_t: points */
    uint64_t *work;
} graph;

static inline const arrival *arrival_at(const graph *all, size_t point)
{
    return WISPI_GET(arrival, all->arrivals, point);
}

static inline arrival *edit_arrival(graph *all, size_t point)
{
    return WISPI_EDIT(arrival, all->arrivals, point);
}

/* Lists at each point the edges that lead to it. */
static void link_edges(graph *all)
{
    for (uint32_t i = 1; i < all->flows->edges.count && wispi_trim_pager(all->flows->pager); i++) {
        const wispi_edge *edge = wispi_edge_at(all->flows, i);
        arrival *to = edit_arrival(all, edge->to);
        if (edge->next != to->edges) /* A page that is not changed need not be written again. */
            wispi_edit_edge(all->flows, i)->next = to->edges;
        to->edges = i;
    }
}

static inline uint64_t work_before(const graph *all, const wispi_point *point)
{
    if (!ends_stretch(all->work_graph, point) || role_of(all->work_graph, point->holder)->is_hidden)
        return 0;
    return point->stamp - wispi_point_at(all->flows, point->before)->stamp;
}

static inline void enter(graph *all, uint32_t point)
{
    if (arrival_at(all, point)->progress == UNSEEN)
        *WISPI_PUSH(uint32_t, all->stack) = point;
}

/* Chooses the longest way to a point. Only spans of no length can make a cycle, and the edge that
 * closes it is passed over. */
static void measure(graph *all, const wispi_point *point, arrival *here)
{
    uint32_t edge = here->edges;
    uint64_t work = work_before(all, point);
    if (work)
        all->work[(point->before ? wispi_point_at(all->flows, point->before) : point)->thread] +=
            work;
    here->length = arrival_at(all, point_before(all->work_graph, point))->length + work;
    here->edges = 0;
    for (; edge; edge = wispi_edge_at(all->flows, edge)->next) {
        const arrival *source = arrival_at(all, wispi_edge_at(all->flows, edge)->from);
        if (source->length > here->length) {
            here->length = source->length;
            here->edges = edge;
        }
    }
    here->progress = MEASURED;
}

/* Measures a point, or else stacks those that lead to it and are yet to be measured. */
static void visit_point(graph *all, uint32_t number)
{
    const wispi_point *point = wispi_point_at(all->flows, number);
    arrival *here = edit_arrival(all, number);
    size_t waiting = all->stack.count;
    if (here->progress == UNSEEN) {
        here->progress = ENTERED;
        enter(all, point_before(all->work_graph, point));
        for (uint32_t edge = here->edges; edge; edge = wispi_edge_at(all->flows, edge)->next)
            enter(all, wispi_edge_at(all->flows, edge)->from);
    }
    if (here->progress == ENTERED && all->stack.count == waiting)
        measure(all, point, here);
}

static void measure_with_sources(graph *all, uint32_t last)
{
    size_t waiting;
    do {
        waiting = all->stack.count;
        visit_point(all, waiting ? *WISPI_AT(uint32_t, all->stack, waiting - 1) : last);
        all->stack.count -= waiting && all->stack.count == waiting;
    } while ((waiting || all->stack.count) && wispi_trim_pager(all->flows->pager));
}

/* Adds the work before a point to the chain, which is found from its end. */
static void add_stretch(const graph *all, const wispi_point *point, uint64_t work, chain *found)
{
    uint32_t task = role_of(all->work_graph, point->holder)->task;
    const wispi_holder *holder = wispi_holder_at(all->flows, task);
    wispi_paged *list = &found->stretches;
    stretch *later = list->count ? WISPI_EDIT(stretch, *list, list->count - 1) : NULL;
    if (!later || later->holder != task || !all->work_graph->by_task) {
        later = WISPI_APPEND(stretch, *list);
        *later = (stretch){.end = point->time,
                           .name = holder->name,
                           .track = holder->track,
                           .holder = task,
                           .depth = role_of(all->work_graph, task)->depth};
    }
    later->start = wispi_point_at(all->flows, point->before)->time;
    later->work += work;
    found->length += work;
}

static void trace_back(const graph *all, uint32_t number, chain *found)
{
    for (size_t left = all->flows->points.count;
         left && wispi_trim_pager(all->flows->pager) && arrival_at(all, number)->length; left--) {
        const wispi_point *point = wispi_point_at(all->flows, number);
        uint32_t edge = arrival_at(all, number)->edges;
        uint64_t work = edge ? 0 : work_before(all, point);
        if (work)
            add_stretch(all, point, work, found);
        number =
            edge ? wispi_edge_at(all->flows, edge)->from : point_before(all->work_graph, point);
    }
}

static void take_longest_span(const work_graph *work, chain *found)
{
    found->length = work->longest.work;
    for (size_t i = 0; i < work->flows.trace->tracks.count; i++)
        found->work[i] = work->clocks.tracks[i].busy;
    *WISPI_APPEND(stretch, found->stretches) = work->longest;
}

void find_longest_chain(work_graph *work, chain *found)
{
    wispi_flows *flows = &work->flows;
    *found = (chain){.stretches.pager = flows->pager,
                     .work = allocate(flows->trace->tracks.count, sizeof(uint64_t))};
    graph all = {
        .work_graph = work, .flows = flows, .arrivals.pager = flows->pager, .work = found->work};
    if (!work->has_edges) {
        take_longest_span(work, found);
        return;
    }
    uint32_t last = 0;
    uint64_t longest = 0;
    wispi_paged_extend(&all.arrivals, sizeof(arrival), flows->points.count);
    link_edges(&all);
    edit_arrival(&all, 0)->progress = MEASURED;
    for (uint32_t i = 1; i < flows->points.count && wispi_trim_pager(flows->pager); i++) {
        measure_with_sources(&all, i);
        if (arrival_at(&all, i)->length > longest) {
            longest = arrival_at(&all, i)->length;
            last = i;
        }
    }
    trace_back(&all, last, found);
    wispi_paged_free(&all.arrivals);
    wispi_array_free(&all.stack);
}

stretch stretch_at(chain *path, size_t index)
{
    if (!wispi_trim_pager(path->stretches.pager))
        return (stretch){0};
    return *WISPI_GET(stretch, path->stretches, path->stretches.count - 1 - index);
}

void free_chain(chain *found)
{
    wispi_paged_free(&found->stretches);
    free(found->work);
}
