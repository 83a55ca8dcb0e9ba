#include "model/sched/work_graph.h"

#include "base/memory.h"
#include "base/pager.h"

#include <stdlib.h>

/* The graph takes about 300 bytes a task, and what is more than this goes to disk. */
enum { GRAPH_MEMORY = 256 << 20 };

static inline role *edit_role(work_graph *graph, size_t holder)
{
    return WISPI_EDIT(role, graph->roles, holder);
}

/* ---- Reading ---- */

static bool offer_longest(void *context, const wispi_event *end, const filter_result *seen)
{
    work_graph *graph = context;
    const work_clock *clock = graph->clocks.tracks + end->track;
    const open_span *span = innermost_span(&clock->open);
    if (end->kind == WISPI_END && seen->shown && is_work(end->span) && span &&
        clock->work - span->tag >= graph->longest.work)
        graph->longest = (stretch){.start = end->span->start,
                                   .end = end->time,
                                   .work = clock->work - span->tag,
                                   .name = span->name,
                                   .track = end->track};
    return true;
}

static wispi_tags tags_of(const work_graph *graph, uint32_t track, uint32_t thread)
{
    const work_clock *clock = graph->clocks.tracks + track;
    const open_span *span = innermost_span(&clock->open);
    return (wispi_tags){clock->work, thread, span ? span->name : WISPI_NONE};
}

static uint32_t add_point(work_graph *graph, uint32_t track, int64_t time)
{
    wispi_flows_point(&graph->flows, track, time,
                      tags_of(graph, track, graph->clocks.tracks[track].thread));
    return (uint32_t)graph->flows.points.count - 1;
}

/* A fiber's first run follows from what its thread had done. Its work is the thread's that runs it.
 */
static void begin_run(work_graph *graph, uint32_t fiber, const wispi_event *event)
{
    wispi_flow_track *track = WISPI_EDIT(wispi_flow_track, graph->flows.tracks, fiber);
    bool is_first = !track->has_run, has_moved = track->thread != event->track;
    track->has_run = true;
    track->thread = event->track;
    uint32_t to = is_first || has_moved ? add_point(graph, fiber, event->time) : 0;
    if (is_first) {
        uint32_t from = add_point(graph, event->track, event->time);
        *WISPI_APPEND(wispi_edge, graph->flows.edges) = (wispi_edge){.from = from, .to = to};
    }
}

/* The spans of a fiber that is a part of its thread do not nest with the thread's own. */
static void add_event(work_graph *graph, const wispi_event *event, const filter_result *seen)
{
    const work_clocks *clocks = &graph->clocks;
    uint32_t fiber = fiber_begun_by(clocks, event), track = counted_track(clocks, event->track);
    wispi_event moved;
    if (fiber && clocks->tracks[fiber - 1].stands_alone)
        begin_run(graph, fiber - 1, event);
    if (!wispi_is_flow(event->kind) && (event->span->flags & WISPI_SPAN_MADE_UP ||
                                        (track != event->track && is_work(event->span))))
        return;
    if (track != event->track) {
        moved = *event;
        moved.track = track;
        event = &moved;
    }
    wispi_flows_event(
        &graph->flows, event,
        tags_of(graph, track, clocks->tracks[track].stands_alone ? seen->thread : track));
}

static bool follow(void *context, const wispi_event *event, const filter_result *seen)
{
    work_graph *graph = context;
    if (graph->has_flows && !(event->kind == WISPI_WAKE && graph->clocks.filter->hides_waits))
        add_event(graph, event, seen);
    if (graph->observer)
        graph->observer(graph->context, event, seen);
    return !should_stop(graph->status);
}

/* A thread may go on working after its last wait or wake. */
static void end_tracks(work_graph *graph)
{
    for (uint32_t i = 0; i < graph->flows.trace->tracks.count; i++)
        if (counted_track(&graph->clocks, i) == i)
            add_point(graph, i, graph->clocks.tracks[i].since);
}

static void count_edges(work_graph *graph)
{
    const trace_filter *filter = graph->clocks.filter;
    const wispi_flows *flows = &graph->flows;
    for (size_t i = 1; i < flows->edges.count && wispi_trim_pager(flows->pager); i++) {
        const wispi_edge *edge = wispi_edge_at(flows, i);
        const wispi_point *to = wispi_point_at(flows, edge->to);
        if (!edge->kind || (edge->to && is_hidden(filter, track_of_point(flows, to))))
            continue;
        graph->has_edges |= edge->from != 0;
        graph->by_task |=
            edge->from && edge->kind != WISPI_WAKE && !(edge->flags & WISPI_SITE_RUNTIME);
        if (!is_in_range(filter, to->time))
            continue;
        if (!edge->from)
            graph->unmatched++;
        else
            ++*(edge->kind == WISPI_WAKE ? &graph->wakes : &graph->edges);
    }
}

/* ---- Roles ---- */

/* A span around two or more tasks is a loop that runs them, whatever else it does. */
static void find_tasks(work_graph *graph)
{
    const wispi_flows *flows = &graph->flows;
    for (size_t i = flows->holders.count; --i && wispi_trim_pager(flows->pager);) {
        const wispi_holder *holder = wispi_holder_at(flows, i);
        uint32_t inside = role_of(graph, i)->tasks_inside;
        role *parent = edit_role(graph, holder->parent);
        inside = parent->tasks_inside + (holder->is_task ? 0 : WISPI_MAX(inside, holder->has_data));
        parent->tasks_inside = (uint8_t)WISPI_MIN(inside, 2);
    }
    for (uint32_t i = 1; i < flows->holders.count && wispi_trim_pager(flows->pager); i++) {
        const wispi_holder *holder = wispi_holder_at(flows, i);
        role *own = edit_role(graph, i);
        bool is_task = (holder->has_data || holder->is_task) && own->tasks_inside < 2;
        const role *parent = role_of(graph, holder->is_task ? 0 : holder->parent);
        own->task = is_task ? i : parent->task;
        own->is_hidden = is_task ? holder->name == WISPI_NONE : parent->is_hidden;
        own->needs_worker = own->task;
    }
}

/* Returns for each track whether it has an edge. */
static bool *find_joined_tracks(const work_graph *graph)
{
    const wispi_flows *flows = &graph->flows;
    const wispi_trace *trace = flows->trace;
    bool *is_joined = allocate(trace->tracks.count, sizeof *is_joined);
    for (size_t i = 1; i < flows->edges.count && wispi_trim_pager(flows->pager); i++) {
        const wispi_edge *edge = wispi_edge_at(flows, i);
        const wispi_point *ends[] = {wispi_point_at(flows, edge->from),
                                     wispi_point_at(flows, edge->to)};
        for (size_t end = 0; edge->from && end < 2; end++)
            is_joined[track_of_point(flows, ends[end])] |= ends[end]->holder != 0;
    }
    for (size_t i = 0; i < trace->tracks.count; i++)
        is_joined[i] |= !graph->has_edges;
    return is_joined;
}

/* Makes a task of each holder on a track that has an edge. */
static void find_threads(work_graph *graph)
{
    const wispi_flows *flows = &graph->flows;
    bool *is_joined = find_joined_tracks(graph);
    for (uint32_t i = 1; i < flows->holders.count && wispi_trim_pager(flows->pager); i++) {
        const wispi_holder *holder = wispi_holder_at(flows, i);
        role *own = edit_role(graph, i);
        const role *parent = role_of(graph, holder->parent);
        own->needs_worker = holder->is_task || parent->needs_worker ||
                            wispi_track_at(flows->trace, holder->track)->is_fiber;
        own->task = is_joined[holder->track] || own->needs_worker ? i : 0;
        own->depth = holder->parent ? parent->depth + 1 : 0;
    }
    free(is_joined);
}

void open_graph(work_graph *graph, const trace_filter *filter, work_status *status)
{
    wispi_pager *pager = open_pager(GRAPH_MEMORY, status);
    *graph = (work_graph){.clocks = new_clocks(filter),
                          .roles.pager = pager,
                          .status = status,
                          .has_flows = wispi_has_flows(filter->trace)};
    wispi_flows_begin_paged(&graph->flows, filter->trace, pager);
    graph->flows.is_for_path = true;
}

void build_graph(work_graph *graph)
{
    run_clocks(&graph->clocks, "Matching", offer_longest, follow, graph);
    end_tracks(graph);
    wispi_flows_finish(&graph->flows);
    count_edges(graph);
    wispi_paged_extend(&graph->roles, sizeof(role), graph->flows.holders.count);
    (graph->by_task ? find_tasks : find_threads)(graph);
}

void free_points(work_graph *graph)
{
    wispi_flows_free(&graph->flows);
    wispi_paged_free(&graph->roles);
}

void close_graph(work_graph *graph)
{
    free_points(graph);
    free_clocks(&graph->clocks);
    close_pager(graph->flows.pager);
}
