/* Runs a recorded graph again with other durations. docs/analysis/what-if.md has the model.
 *
 * To reach a point, a track needs `cpu` of a core and then `delay` without one. The point is done
 * `latency` after that, and after all of its sources are done. */
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include "model/replay/activity_log.h"

/* A point's place in the graph. */
typedef struct replay_node {
    int64_t last_source; /* When the last of its sources was done in the recording. */
    int64_t pickup;      /* Of a task's first point: what it took a free worker to start on it. */
    uint32_t next;       /* The point after it in its task. */
    uint32_t first_edge; /* That leaves it. The edges' `next` gives the others. */
    uint32_t sources;    /* Edges that lead to it. */
    uint32_t pool;       /* Plus one: that of the thread that does the work before it. */
    bool is_used;        /* It takes part in the replay. */
    bool has_message;    /* Its latency is for a transfer, and so is paid even without a wait. */
    bool needs_worker;
} replay_node;

/* The same point in one replay. */
typedef struct replay_cost {
    int64_t cpu, delay, latency;
    int64_t kept;     /* Of the chain that leads to it: time that no edge explains. */
    uint32_t pending; /* Its sources that are not done, and its own track. */
    bool was_woken;   /* It had begun to wait before its last source was done. */
    bool is_done;
} replay_cost;

/* It must not move. */
typedef struct replay {
    const activity_log *log;
    work_graph *graph;
    wispi_paged nodes, costs; /* By point. */
    wispi_array pool_sizes;   /* uint32_t */
    uint32_t *cores;          /* By source: those that it ran on, or zero if that is not known. */
    int64_t last_point;       /* The time of the last that takes part and may end the run. */
} replay;

typedef struct replay_result {
    int64_t length;
    int64_t kept;     /* The part of that which is sleep, input and waits with no known waker. */
    uint64_t changed; /* The recorded work and blocked time that the factors applied to. */
} replay_result;

void plan_replay(replay *plan, const activity_log *log);
void free_replay(replay *plan);

/* Fills in the costs, with a factor for each of the clocks' names. Returns the time that changed.
 */
uint64_t price_points(replay *plan, const double *factors);

/* `cores` is zero for those that the run had. Otherwise each pool gets as many workers. */
replay_result run_replay(replay *plan, const double *factors, uint32_t cores);

static inline const replay_node *node_at(const replay *plan, size_t point)
{
    return WISPI_GET(replay_node, plan->nodes, point);
}

static inline replay_cost *cost_at(replay *plan, size_t point)
{
    return WISPI_EDIT(replay_cost, plan->costs, point);
}

/* A library's helper thread, which is in no span, ends when it is told to and holds nothing up. */
static inline bool may_end_run(const replay *plan, uint32_t point)
{
    const work_graph *graph = plan->graph;
    return graph->by_task ||
           graph->clocks.tracks[track_of_point(&graph->flows, wispi_point_at(&graph->flows, point))]
               .work;
}

/* A thread that was still waiting when its program or the recording ended was needed only until
 * that wait began. Any other point was needed at its own time. */
static inline int64_t time_needed(const replay *plan, uint32_t number)
{
    const wispi_flows *flows = &plan->graph->flows;
    const wispi_point *point = wispi_point_at(flows, number);
    const replay_node *node = node_at(plan, number);
    uint32_t track = track_of_point(flows, point);
    const wispi_track_info *thread = wispi_track_at(flows->trace, track);
    const track_log *log = plan->log->tracks + track;
    bool is_left = thread->is_thread && !thread->has_ended && point->time >= log->end &&
                   !node->first_edge && !node->sources;
    return is_left ? WISPI_MIN(point->time, log->busy_until) : point->time;
}

static inline uint32_t source_of_track(const wispi_trace *trace, uint32_t track)
{
    return wispi_process_at(trace, wispi_track_at(trace, track)->process)->source;
}

#endif
