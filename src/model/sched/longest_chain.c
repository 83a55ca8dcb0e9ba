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

typedef struct role {
    uint32_t task; /* The holder whose work this one's time is, or zero if it is no work. */
    uint32_t depth;
    uint32_t tasks_inside; /* Not counting those that have others inside. */
} role;

typedef struct graph {
    const wispi_flows *flows;
    role *roles;       /* By holder. */
    arrival *arrivals; /* By point. */
    wispi_array stack; /* uint32_t: points */
    bool by_task;
} graph;

/* A span around two or more tasks is a loop that runs them, whatever else it does. */
static void find_tasks(const wispi_flows *flows, role *roles)
{
    for (size_t i = flows->holders.count; --i;) {
        const wispi_holder *holder = wispi_holder_at(flows, i);
        roles[holder->parent].tasks_inside += WISPI_MAX(roles[i].tasks_inside, holder->has_data);
    }
    for (uint32_t i = 1; i < flows->holders.count; i++) {
        const wispi_holder *holder = wispi_holder_at(flows, i);
        bool is_task = holder->has_data && roles[i].tasks_inside < 2;
        roles[i].task = is_task ? i : roles[holder->parent].task;
    }
}

static void find_joined_tracks(const wispi_flows *flows, role *roles)
{
    bool *is_joined = allocate(flows->trace->tracks.count, sizeof *is_joined);
    EACH (const wispi_edge, edge, flows->edges) {
        if (!edge->from)
            continue;
        is_joined[wispi_holder_at(flows, wispi_point_at(flows, edge->from)->holder)->track] = true;
        is_joined[wispi_holder_at(flows, wispi_point_at(flows, edge->to)->holder)->track] = true;
    }
    for (uint32_t i = 1; i < flows->holders.count; i++) {
        const wispi_holder *holder = wispi_holder_at(flows, i);
        roles[i].task = is_joined[holder->track] ? i : 0;
        roles[i].depth = holder->parent ? roles[holder->parent].depth + 1 : 0;
    }
    free(is_joined);
}

/* The point that this one follows in its task, or zero. */
static uint32_t point_before(const graph *all, const wispi_point *point)
{
    return all->roles[point->holder].task ? point->before : 0;
}

static uint64_t work_before(const graph *all, const wispi_point *point)
{
    uint32_t task = all->roles[point->holder].task;
    if (!task || (all->by_task && wispi_holder_at(all->flows, task)->name == WISPI_NONE))
        return 0;
    return point->stamp - wispi_point_at(all->flows, point->before)->stamp;
}

static void enter(graph *all, uint32_t point)
{
    if (all->arrivals[point].progress == UNSEEN)
        *WISPI_PUSH(uint32_t, all->stack) = point;
}

/* Only spans of no length can make a cycle, and the edge that closes it is passed over. */
static void measure(graph *all, uint32_t number)
{
    const wispi_point *point = wispi_point_at(all->flows, number);
    arrival *here = all->arrivals + number;
    uint32_t edge = here->edges;
    here->length = all->arrivals[point_before(all, point)].length + work_before(all, point);
    here->edges = 0;
    for (; edge; edge = wispi_edge_at(all->flows, edge)->next) {
        const arrival *source = all->arrivals + wispi_edge_at(all->flows, edge)->from;
        if (source->length > here->length) {
            here->length = source->length;
            here->edges = edge;
        }
    }
    here->progress = MEASURED;
}

static void measure_with_sources(graph *all, uint32_t last)
{
    enter(all, last);
    while (all->stack.count) {
        uint32_t number = *WISPI_AT(uint32_t, all->stack, all->stack.count - 1);
        arrival *here = all->arrivals + number;
        if (here->progress == ENTERED)
            measure(all, number);
        if (here->progress == MEASURED) {
            all->stack.count--;
            continue;
        }
        here->progress = ENTERED;
        enter(all, point_before(all, wispi_point_at(all->flows, number)));
        for (uint32_t edge = here->edges; edge; edge = wispi_edge_at(all->flows, edge)->next)
            enter(all, wispi_edge_at(all->flows, edge)->from);
    }
}

/* Stretches are found last first. */
static void add_stretch(const graph *all, const wispi_point *point, chain *found)
{
    uint32_t task = all->roles[point->holder].task;
    const wispi_holder *holder = wispi_holder_at(all->flows, task);
    wispi_array *list = &found->stretches;
    stretch *later = list->count ? WISPI_AT(stretch, *list, list->count - 1) : NULL;
    if (!later || later->holder != task || !all->by_task) {
        later = WISPI_PUSH(stretch, *list);
        *later = (stretch){.end = point->time,
                           .name = holder->name,
                           .track = holder->track,
                           .holder = task,
                           .depth = all->roles[task].depth};
    }
    later->start = wispi_point_at(all->flows, point->before)->time;
    later->work += work_before(all, point);
    found->length += work_before(all, point);
}

static void trace_back(const graph *all, uint32_t number, chain *found)
{
    for (size_t left = all->flows->points.count; left && all->arrivals[number].length; left--) {
        const wispi_point *point = wispi_point_at(all->flows, number);
        uint32_t edge = all->arrivals[number].edges;
        if (!edge && work_before(all, point))
            add_stretch(all, point, found);
        number = edge ? wispi_edge_at(all->flows, edge)->from : point_before(all, point);
    }
    stretch *list = found->stretches.items;
    for (size_t low = 0, high = found->stretches.count; low + 1 < high; low++, high--) {
        stretch kept = list[low];
        list[low] = list[high - 1];
        list[high - 1] = kept;
    }
}

chain find_longest_chain(wispi_flows *flows, bool by_task)
{
    graph all = {.flows = flows,
                 .roles = allocate(flows->holders.count, sizeof(role)),
                 .arrivals = allocate(flows->points.count, sizeof(arrival)),
                 .by_task = by_task};
    chain found = {.work = allocate(flows->trace->tracks.count, sizeof(uint64_t))};
    uint32_t last = 0;
    (by_task ? find_tasks : find_joined_tracks)(flows, all.roles);
    for (uint32_t i = 1; i < flows->edges.count; i++) {
        wispi_edge *edge = wispi_edge_at(flows, i);
        edge->next = all.arrivals[edge->to].edges;
        all.arrivals[edge->to].edges = i;
    }
    all.arrivals[0].progress = MEASURED;
    for (uint32_t i = 1; i < flows->points.count; i++) {
        const wispi_point *point = wispi_point_at(flows, i);
        measure_with_sources(&all, i);
        last = all.arrivals[i].length > all.arrivals[last].length ? i : last;
        found.work[wispi_point_at(flows, point->before ? point->before : i)->thread] +=
            work_before(&all, point);
    }
    trace_back(&all, last, &found);
    free(all.roles);
    free(all.arrivals);
    wispi_array_free(&all.stack);
    return found;
}

void free_chain(chain *found)
{
    wispi_array_free(&found->stretches);
    free(found->work);
}
