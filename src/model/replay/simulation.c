/* Plays the points in the order of their new times. A task waits for a worker of its pool, and all
 * that is running on a machine shares its cores. */
#include "base/memory.h"
#include "model/replay/replay.h"

#include <math.h>
#include <stdlib.h>

/* The tie of a timer. Its item is a point, or for the last a machine and the number of the alarm.
 */
typedef enum { ARRIVAL, COMPLETION, END_OF_CPU } timer_kind;

typedef struct machine {
    uint32_t cores, alarm;
    int64_t since;
    double served;       /* The CPU time that one stretch would have had since the start. */
    wispi_array running; /* A heap by the value of `served` at which each is through. */
} machine;

typedef struct worker_pool {
    uint32_t size, busy;
    bool is_listed;
    wispi_array ready; /* A heap, in the recorded order. */
} worker_pool;

typedef struct simulation {
    replay *plan;
    const wispi_flows *flows;
    machine *machines;
    worker_pool *pools; /* From 1. */
    wispi_array timers;
    wispi_array changed_pools; /* uint32_t */
    int64_t now;
    replay_result result;
} simulation;

static void set_timer(simulation *self, int64_t ns, timer_kind kind, uint64_t item)
{
    wispi_heap_push(&self->timers, (uint64_t)WISPI_MIN(self->now + ns, WISPI_END_OF_TIME), kind,
                    item);
}

static double share_of_core(const machine *host)
{
    return host->running.count > host->cores ? host->cores / (double)host->running.count : 1;
}

static void serve_until_now(const simulation *self, machine *host)
{
    host->served += (double)(self->now - host->since) * share_of_core(host);
    host->since = self->now;
}

static void set_alarm(simulation *self, uint32_t number)
{
    machine *host = self->machines + number;
    const wispi_ranked *first = wispi_heap_top(&host->running);
    double ns = first ? ((double)first->rank - host->served) / share_of_core(host) : 0;
    if (first)
        set_timer(self, (int64_t)WISPI_MIN(fmax(round(ns), 0), (double)WISPI_END_OF_TIME),
                  END_OF_CPU, wispi_key(number, ++host->alarm));
}

static void ring_alarm(simulation *self, uint32_t number, uint32_t alarm)
{
    machine *host = self->machines + number;
    if (alarm != host->alarm)
        return;
    serve_until_now(self, host);
    uint64_t point = wispi_heap_pop(&host->running).item;
    set_timer(self, cost_at(self->plan, point)->delay, ARRIVAL, point);
    set_alarm(self, number);
}

static bool takes_time(const replay_cost *cost)
{
    return cost->cpu || cost->delay;
}

/* A worker's own work keeps it from tasks, but never waits for them. */
static bool occupies_worker(replay *plan, uint32_t point)
{
    const replay_node *node = node_at(plan, point);
    const replay_cost *cost = cost_at(plan, point);
    return node->pool && (node->needs_worker ? takes_time(cost) : cost->cpu > cost->delay);
}

static void run_stretch(simulation *self, uint32_t point)
{
    const replay_cost *cost = cost_at(self->plan, point);
    uint32_t number = source_of_track(
        self->flows->trace, track_of_point(self->flows, wispi_point_at(self->flows, point)));
    machine *host = self->machines + number;
    self->pools[node_at(self->plan, point)->pool].busy += occupies_worker(self->plan, point);
    if (!host->cores || !cost->cpu) {
        set_timer(self, cost->cpu + cost->delay, ARRIVAL, point);
        return;
    }
    serve_until_now(self, host);
    wispi_heap_push(&host->running, (uint64_t)(host->served + (double)cost->cpu), 0, point);
    set_alarm(self, number);
}

static void note_change(simulation *self, uint32_t number)
{
    if (!self->pools[number].is_listed)
        *WISPI_PUSH(uint32_t, self->changed_pools) = number;
    self->pools[number].is_listed = true;
}

/* A task that goes straight on keeps its worker. */
static void begin_stretch(simulation *self, uint32_t point, bool goes_on)
{
    const replay_node *node = node_at(self->plan, point);
    if (!node->needs_worker || !occupies_worker(self->plan, point)) {
        run_stretch(self, point);
        return;
    }
    int64_t began = wispi_point_at(self->flows, wispi_point_at(self->flows, point)->before)->time;
    wispi_heap_push(&self->pools[node->pool].ready, goes_on ? 0 : (uint64_t)began + 1, point,
                    point);
    note_change(self, node->pool);
}

static void give_out_workers(simulation *self)
{
    EACH (uint32_t, number, self->changed_pools) {
        worker_pool *pool = self->pools + *number;
        pool->is_listed = false;
        while (pool->ready.count && pool->busy < pool->size && wispi_trim_pager(self->flows->pager))
            run_stretch(self, (uint32_t)wispi_heap_pop(&pool->ready).item);
    }
    self->changed_pools.count = 0;
}

/* The item of a completion has a bit above the point if its own track came last and at once. */
static void satisfy(simulation *self, uint32_t point, int64_t kept, bool is_own)
{
    replay_cost *cost = cost_at(self->plan, point);
    if (!cost->pending || --cost->pending)
        return;
    int64_t latency = is_own && cost->was_woken ? 0 : cost->latency;
    bool is_in_task = ends_stretch(self->plan->graph, wispi_point_at(self->flows, point));
    cost->kept = kept + (is_in_task ? 0 : latency);
    set_timer(self, latency, COMPLETION, wispi_key(is_own && is_in_task && !latency, point));
}

static void arrive(simulation *self, uint32_t point)
{
    uint32_t pool = node_at(self->plan, point)->pool;
    uint32_t before = point_before(self->plan->graph, wispi_point_at(self->flows, point));
    if (occupies_worker(self->plan, point)) {
        self->pools[pool].busy--;
        note_change(self, pool);
    }
    satisfy(self, point, cost_at(self->plan, before)->kept + cost_at(self->plan, point)->delay,
            true);
}

static void complete(simulation *self, uint32_t point, bool goes_on)
{
    replay_cost *cost = cost_at(self->plan, point);
    const replay_node *node = node_at(self->plan, point);
    cost->is_done = true;
    if (self->now > self->result.length && may_end_run(self->plan, point)) {
        self->result.length = self->now;
        self->result.kept = cost->kept;
    }
    for (uint32_t i = node->first_edge; i; i = wispi_edge_at(self->flows, i)->next)
        satisfy(self, wispi_edge_at(self->flows, i)->to, cost->kept, false);
    if (node->next)
        begin_stretch(self, node->next, goes_on);
}

static void run_timers(simulation *self)
{
    for (give_out_workers(self); self->timers.count && wispi_trim_pager(self->flows->pager);) {
        wispi_ranked timer = wispi_heap_pop(&self->timers);
        self->now = (int64_t)timer.rank;
        if (timer.tie == END_OF_CPU)
            ring_alarm(self, (uint32_t)(timer.item >> 32), (uint32_t)timer.item);
        else if (timer.tie == ARRIVAL)
            arrive(self, (uint32_t)timer.item);
        else
            complete(self, (uint32_t)timer.item, timer.item >> 32);
        if (!self->timers.count || wispi_heap_top(&self->timers)->rank > timer.rank)
            give_out_workers(self);
    }
}

/* Events of one instant, or on clocks that differ, can make a cycle. Its first point then goes on.
 */
static void run_points(simulation *self)
{
    replay *plan = self->plan;
    const wispi_flows *flows = self->flows;
    for (uint32_t i = 1; i < flows->points.count && wispi_trim_pager(flows->pager); i++) {
        if (!node_at(plan, i)->is_used || point_before(plan->graph, wispi_point_at(flows, i)))
            continue;
        if (takes_time(cost_at(plan, i)))
            begin_stretch(self, i, false);
        else
            satisfy(self, i, 0, false);
    }
    run_timers(self);
    for (uint32_t i = 1; i < flows->points.count && wispi_trim_pager(flows->pager); i++) {
        if (!node_at(plan, i)->is_used || cost_at(plan, i)->is_done)
            continue;
        cost_at(plan, i)->pending = 1;
        satisfy(self, i, self->result.kept, false);
        run_timers(self);
    }
}

replay_result run_replay(replay *plan, const double *factors, uint32_t cores)
{
    const wispi_trace *trace = plan->graph->flows.trace;
    simulation self = {.plan = plan,
                       .flows = &plan->graph->flows,
                       .machines = allocate(trace->sources.count, sizeof(machine)),
                       .pools = allocate(plan->pool_sizes.count + 1, sizeof(worker_pool)),
                       .result.changed = price_points(plan, factors)};
    for (size_t i = 0; i < trace->sources.count; i++)
        self.machines[i].cores = cores ? cores : plan->cores[i];
    for (size_t i = 0; i < plan->pool_sizes.count; i++)
        self.pools[i + 1].size = cores ? cores : *WISPI_AT(uint32_t, plan->pool_sizes, i);
    run_points(&self);
    int64_t tail = wispi_within(plan->graph->clocks.filter->range, plan->last_point, trace->end);
    self.result.length += tail;
    self.result.kept += tail;
    for (size_t i = 0; i < trace->sources.count; i++)
        wispi_array_free(&self.machines[i].running);
    for (size_t i = 0; i <= plan->pool_sizes.count; i++)
        wispi_array_free(&self.pools[i].ready);
    wispi_array_free(&self.timers);
    wispi_array_free(&self.changed_pools);
    free(self.machines);
    free(self.pools);
    return self.result;
}
