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
    uint32_t task;  /* The holder whose work this one's time is, or zero if it is no work. */
    bool is_hidden; /* The filter rejects that task, so chains pass through it but gain nothing. */
    uint8_t tasks_inside; /* Up to two, not counting those that have others inside. */
    uint32_t depth;
} role;

typedef struct graph {
    wispi_flows *flows;
    wispi_paged roles;    /* By holder. */
    wispi_paged arrivals; /* By point. */
    wispi_array stack;    /* uint32_t: points */
    uint64_t *work;
    bool by_task;
} graph;

static inline const role *role_of(const graph *all, size_t holder)
{
    return WISPI_GET(role, all->roles, holder);
}

static inline role *edit_role(graph *all, size_t holder)
{
    return WISPI_EDIT(role, all->roles, holder);
}

static inline const arrival *arrival_at(const graph *all, size_t point)
{
    return WISPI_GET(arrival, all->arrivals, point);
}

static inline arrival *edit_arrival(graph *all, size_t point)
{
    return WISPI_EDIT(arrival, all->arrivals, point);
}

/* Gives each holder its task. A span around two or more tasks is a loop that runs them, whatever
 * else it does. */
static void find_tasks(graph *all)
{
    const wispi_flows *flows = all->flows;
    for (size_t i = flows->holders.count; --i && wispi_trim_pager(flows->pager);) {
        const wispi_holder *holder = wispi_holder_at(flows, i);
        uint32_t inside = role_of(all, i)->tasks_inside;
        role *parent = edit_role(all, holder->parent);
        inside = parent->tasks_inside + WISPI_MAX(inside, holder->has_data);
        parent->tasks_inside = (uint8_t)WISPI_MIN(inside, 2);
    }
    for (uint32_t i = 1; i < flows->holders.count && wispi_trim_pager(flows->pager); i++) {
        const wispi_holder *holder = wispi_holder_at(flows, i);
        role *own = edit_role(all, i);
        bool is_task = holder->has_data && own->tasks_inside < 2;
        const role *parent = role_of(all, holder->parent);
        own->task = is_task ? i : parent->task;
        own->is_hidden = is_task ? holder->name == WISPI_NONE : parent->is_hidden;
    }
}

/* Makes a task of each holder on a track that has an edge. */
static void find_joined_tracks(graph *all)
{
    const wispi_flows *flows = all->flows;
    bool *is_joined = allocate(flows->trace->tracks.count, sizeof *is_joined);
    for (size_t i = 1; i < flows->edges.count && wispi_trim_pager(flows->pager); i++) {
        const wispi_edge *edge = wispi_edge_at(flows, i);
        if (!edge->from)
            continue;
        is_joined[wispi_holder_at(flows, wispi_point_at(flows, edge->from)->holder)->track] = true;
        is_joined[wispi_holder_at(flows, wispi_point_at(flows, edge->to)->holder)->track] = true;
    }
    for (uint32_t i = 1; i < flows->holders.count && wispi_trim_pager(flows->pager); i++) {
        const wispi_holder *holder = wispi_holder_at(flows, i);
        role *own = edit_role(all, i);
        own->task = is_joined[holder->track] ? i : 0;
        own->depth = holder->parent ? role_of(all, holder->parent)->depth + 1 : 0;
    }
    free(is_joined);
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

/* Returns the point that this one follows in its task, or zero. */
static inline uint32_t point_before(const graph *all, const wispi_point *point)
{
    return role_of(all, point->holder)->task ? point->before : 0;
}

static inline uint64_t work_before(const graph *all, const wispi_point *point)
{
    const role *own = role_of(all, point->holder);
    if (!own->task || own->is_hidden)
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
    here->length = arrival_at(all, point_before(all, point))->length + work;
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
        enter(all, point_before(all, point));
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
    uint32_t task = role_of(all, point->holder)->task;
    const wispi_holder *holder = wispi_holder_at(all->flows, task);
    wispi_paged *list = &found->stretches;
    stretch *later = list->count ? WISPI_EDIT(stretch, *list, list->count - 1) : NULL;
    if (!later || later->holder != task || !all->by_task) {
        later = WISPI_APPEND(stretch, *list);
        *later = (stretch){.end = point->time,
                           .name = holder->name,
                           .track = holder->track,
                           .holder = task,
                           .depth = role_of(all, task)->depth};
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
        number = edge ? wispi_edge_at(all->flows, edge)->from : point_before(all, point);
    }
}

void find_longest_chain(wispi_flows *flows, bool by_task, chain *found)
{
    graph all = {.flows = flows,
                 .roles.pager = flows->pager,
                 .arrivals.pager = flows->pager,
                 .by_task = by_task};
    *found = (chain){.stretches.pager = flows->pager,
                     .work = allocate(flows->trace->tracks.count, sizeof(uint64_t))};
    all.work = found->work;
    uint32_t last = 0;
    uint64_t longest = 0;
    wispi_paged_extend(&all.roles, sizeof(role), flows->holders.count);
    wispi_paged_extend(&all.arrivals, sizeof(arrival), flows->points.count);
    (by_task ? find_tasks : find_joined_tracks)(&all);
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
    wispi_paged_free(&all.roles);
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
