/* A run as a graph: points on its tracks, the work between them, and the edges that join them.
 * docs/analysis/dependencies.md has the model. */
#ifndef SCHED_WORK_GRAPH_H
#define SCHED_WORK_GRAPH_H

#include "base/status.h"
#include "model/sched/work_clocks.h"
#include "reader/events/flows.h"

/* Work on one track, in one task or holder. */
typedef struct stretch {
    int64_t start, end;
    uint64_t work;
    uint32_t name, track;
    uint32_t holder;
    uint32_t depth; /* Of the holder: zero for the track itself. */
} stretch;

/* What a holder's time is. */
typedef struct role {
    uint32_t task;  /* The holder whose work it is, or zero if it is no work. */
    bool is_hidden; /* The filter rejects that task, so chains pass through it but gain nothing. */
    bool needs_worker;    /* It is a task or a fiber, which any thread of a pool might run. */
    uint8_t tasks_inside; /* Up to two, not counting those that have others inside. */
    uint32_t depth;
} role;

/* A point's stamp is the work that its track had done. It must not move. */
typedef struct work_graph {
    work_clocks clocks;
    wispi_flows flows;
    wispi_paged roles; /* By holder. */
    stretch longest;   /* The span with the most work. */
    uint64_t edges, wakes, unmatched;
    bool by_task, has_edges; /* These look beyond the range, so that all frames are read alike. */

    /* If set before it is built, this gets each event once the clocks have followed it. */
    clock_visitor *observer;
    void *context;
    work_status *status;
    bool has_flows;
} work_graph;

void open_graph(work_graph *graph, const trace_filter *filter, work_status *status);
void build_graph(work_graph *graph);
/* Frees all but the clocks and the counts. */
void free_points(work_graph *graph);
void close_graph(work_graph *graph);

static inline const role *role_of(const work_graph *graph, size_t holder)
{
    return WISPI_GET(role, graph->roles, holder);
}

/* Returns the point that this one follows in its task or among junctions, or zero. */
static inline uint32_t point_before(const work_graph *graph, const wispi_point *point)
{
    return !point->holder || role_of(graph, point->holder)->task ? point->before : 0;
}

/* Does what its track did just before this point count? */
static inline bool ends_stretch(const work_graph *graph, const wispi_point *point)
{
    return point->size != WISPI_SEAM && role_of(graph, point->holder)->task;
}

static inline uint32_t track_of_point(const wispi_flows *flows, const wispi_point *point)
{
    return wispi_holder_at(flows, point->holder)->track;
}

#endif
