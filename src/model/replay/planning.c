/* Finds what is the same in every replay: which points take part, what each needs, and which
 * threads may run each task. */
#include "base/memory.h"
#include "load/facts.h"
#include "model/replay/replay.h"

#include <stdlib.h>

/* A worker that starts a task this soon after some event is taken to have reacted to it. */
enum { REACTION_NS = 200000 };

static replay_node *edit_node(replay *plan, size_t point)
{
    return WISPI_EDIT(replay_node, plan->nodes, point);
}

static const wispi_point *point_at(const replay *plan, size_t number)
{
    return wispi_point_at(&plan->graph->flows, number);
}

static bool is_in_task(const replay *plan, size_t point)
{
    return role_of(plan->graph, point_at(plan, point)->holder)->task;
}

static void link_tasks(replay *plan)
{
    const wispi_flows *flows = &plan->graph->flows;
    for (uint32_t i = 1; i < flows->points.count && wispi_trim_pager(flows->pager); i++) {
        const wispi_point *point = point_at(plan, i);
        uint32_t before = point_before(plan->graph, point);
        replay_node *node = edit_node(plan, i);
        node->is_used |= !point->holder || is_in_task(plan, i);
        node->needs_worker = role_of(plan->graph, point->holder)->needs_worker;
        if (before) {
            edit_node(plan, before)->next = i;
            edit_node(plan, before)->is_used = true;
        }
    }
}

/* Those outside tasks have no edges into them, unless a task begins there. */
static bool takes_edges(const replay *plan, uint32_t point)
{
    return !point_at(plan, point)->holder || is_in_task(plan, point) || node_at(plan, point)->next;
}

static void link_edge(replay *plan, uint32_t number)
{
    wispi_edge *edge = wispi_edit_edge(&plan->graph->flows, number);
    replay_node *from = edit_node(plan, edge->from), *to = edit_node(plan, edge->to);
    edge->next = from->first_edge;
    from->first_edge = number;
    from->is_used = true;
    to->sources++;
    to->last_source = WISPI_MAX(to->last_source, point_at(plan, edge->from)->time);
    to->has_message |= edge->flags & WISPI_SITE_SHARED;
}

static void imply_edge(replay *plan, uint32_t from, uint32_t to)
{
    wispi_flows *flows = &plan->graph->flows;
    *WISPI_APPEND(wispi_edge, flows->edges) = (wispi_edge){.from = from, .to = to};
    link_edge(plan, (uint32_t)flows->edges.count - 1);
}

static void link_edges(replay *plan)
{
    const wispi_flows *flows = &plan->graph->flows;
    for (uint32_t i = 1; i < flows->edges.count && wispi_trim_pager(flows->pager); i++) {
        const wispi_edge *edge = wispi_edge_at(flows, i);
        if (edge->from && edge->to && edge->from != edge->to && takes_edges(plan, edge->to))
            link_edge(plan, i);
    }
}

/* ---- Pools ---- */

static uint32_t find_root(const wispi_array *parents, uint32_t member)
{
    uint32_t *parent = parents->items;
    while (parent[member] != member)
        member = parent[member] = parent[parent[member]];
    return member;
}

static uint32_t thread_before(const replay *plan, const wispi_point *point)
{
    return (point->before ? point_at(plan, point->before) : point)->thread;
}

/* Threads that ran tasks of one name are one pool. So each stage of a pipeline keeps its own. */
static wispi_array join_workers(replay *plan, bool by_name, bool *is_worker)
{
    const wispi_flows *flows = &plan->graph->flows;
    wispi_array parents = {0};
    wispi_map first_workers = {0};
    for (uint32_t i = 0; i < flows->trace->tracks.count; i++)
        *WISPI_PUSH(uint32_t, parents) = i;
    for (uint32_t i = 1; i < flows->points.count && wispi_trim_pager(flows->pager); i++) {
        const wispi_point *point = point_at(plan, i);
        if (!node_at(plan, i)->needs_worker || !ends_stretch(plan->graph, point))
            continue;
        uint32_t thread = thread_before(plan, point),
                 task = role_of(plan->graph, point->holder)->task;
        uint32_t *first = wispi_map_at(&first_workers,
                                       wispi_key(wispi_track_at(flows->trace, thread)->process,
                                                 by_name ? wispi_holder_at(flows, task)->name : 0));
        *first = *first ? *first : thread + 1;
        is_worker[thread] = wispi_track_at(flows->trace, thread)->is_thread;
        *WISPI_AT(uint32_t, parents, find_root(&parents, thread)) = find_root(&parents, *first - 1);
    }
    wispi_map_free(&first_workers);
    return parents;
}

static void find_pools(replay *plan, bool by_name)
{
    const wispi_flows *flows = &plan->graph->flows;
    size_t tracks = flows->trace->tracks.count;
    bool *is_worker = allocate(tracks, sizeof *is_worker);
    uint32_t *pools = allocate(tracks, sizeof *pools);
    wispi_array parents = join_workers(plan, by_name, is_worker);
    wispi_map numbers = {0};
    for (uint32_t i = 0; i < tracks; i++) {
        if (!is_worker[i])
            continue;
        pools[i] = wispi_map_index(&numbers, find_root(&parents, i)) + 1;
        ++*(uint32_t *)item_at(&plan->pool_sizes, sizeof(uint32_t), pools[i] - 1);
    }
    for (uint32_t i = 1; i < flows->points.count && wispi_trim_pager(flows->pager); i++)
        if (ends_stretch(plan->graph, point_at(plan, i)))
            edit_node(plan, i)->pool = pools[thread_before(plan, point_at(plan, i))];
    wispi_map_free(&numbers);
    wispi_array_free(&parents);
    free(pools);
    free(is_worker);
}

/* ---- What lies between the program's own tasks ---- */

typedef struct timed_point {
    int64_t time;
    uint32_t number;
} timed_point;

typedef struct task_history {
    uint32_t *by_thread; /* The last point in a task. */
    uint32_t *roots;     /* By pool: where the last task that needed nothing began. */
    uint32_t latest;     /* The last point in any task, or at its start. */
} task_history;

static int by_time(const void *first, const void *second)
{
    const timed_point *a = first, *b = second;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->number, b->number);
}

/* Nothing records why a task began when it did. Those that need nothing keep their order. One that
 * a worker sat idle for was let go by whatever happened just before, or else by a timer. */
static void explain_start(replay *plan, task_history *past, uint32_t number)
{
    const wispi_point *point = point_at(plan, number);
    int64_t time = point->time;
    uint32_t own = past->by_thread[point->thread];
    uint32_t *root = past->roots + node_at(plan, node_at(plan, number)->next)->pool;
    bool is_root = !node_at(plan, number)->sources;
    if (is_root && *root)
        imply_edge(plan, *root, number);
    if (is_root)
        *root = number;
    int64_t free_since = point_at(plan, own)->time, ready = node_at(plan, number)->last_source;
    int64_t gap = WISPI_MAX(time - WISPI_MAX(free_since, ready), 0);
    if (gap <= REACTION_NS && (own || node_at(plan, number)->sources)) {
        edit_node(plan, number)->pickup = gap;
        edit_node(plan, number)->last_source = time;
    } else if (past->latest && time - point_at(plan, past->latest)->time <= REACTION_NS) {
        imply_edge(plan, past->latest, number);
    } else if (own && free_since > ready) {
        imply_edge(plan, own, number);
    }
}

/* A wake or a write outside any task comes as long after its thread's last task as it did. */
static void explain_gaps(replay *plan)
{
    const wispi_flows *flows = &plan->graph->flows;
    task_history past = {.by_thread = allocate(flows->trace->tracks.count, sizeof(uint32_t)),
                         .roots = allocate(plan->pool_sizes.count + 1, sizeof(uint32_t))};
    wispi_array order = {0};
    for (uint32_t i = 1; i < flows->points.count && wispi_trim_pager(flows->pager); i++)
        if (node_at(plan, i)->is_used && point_at(plan, i)->holder)
            *WISPI_PUSH(timed_point, order) = (timed_point){point_at(plan, i)->time, i};
    sort_items(&order, sizeof(timed_point), by_time);
    EACH (timed_point, each, order) {
        if (!wispi_trim_pager(flows->pager))
            break;
        uint32_t *own = past.by_thread + point_at(plan, each->number)->thread;
        if (is_in_task(plan, each->number)) {
            past.latest = *own = each->number;
        } else if (node_at(plan, each->number)->next) {
            explain_start(plan, &past, each->number);
            past.latest = each->number;
        } else if (*own) {
            imply_edge(plan, *own, each->number);
        }
    }
    wispi_array_free(&order);
    free(past.by_thread);
    free(past.roots);
}

void plan_replay(replay *plan, const activity_log *log)
{
    const wispi_flows *flows = &log->graph->flows;
    const wispi_trace *trace = flows->trace;
    *plan = (replay){.log = log,
                     .graph = log->graph,
                     .nodes.pager = flows->pager,
                     .costs.pager = flows->pager,
                     .cores = allocate(trace->sources.count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        int64_t cores = number_in_fact(trace, i, WISPI_CORES_FACT);
        if (cores > 0 && wispi_process_at(trace, i)->is_tool)
            plan->cores[wispi_process_at(trace, i)->source] = (uint32_t)cores;
    }
    wispi_paged_extend(&plan->nodes, sizeof(replay_node), flows->points.count);
    wispi_paged_extend(&plan->costs, sizeof(replay_cost), flows->points.count);
    link_tasks(plan);
    link_edges(plan);
    find_pools(plan, plan->graph->by_task);
    if (plan->graph->by_task)
        explain_gaps(plan);
    for (uint32_t i = 1; i < flows->points.count && wispi_trim_pager(flows->pager); i++)
        if (node_at(plan, i)->is_used && may_end_run(plan, i))
            plan->last_point = WISPI_MAX(plan->last_point, time_needed(plan, i));
}

void free_replay(replay *plan)
{
    wispi_paged_free(&plan->nodes);
    wispi_paged_free(&plan->costs);
    wispi_array_free(&plan->pool_sizes);
    free(plan->cores);
}
