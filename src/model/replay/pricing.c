/* Turns the periods between each two points into what the later one costs. */
#include "base/memory.h"
#include "model/replay/replay.h"

#include <stdlib.h>

enum { MOMENT_NS = 50000 };

typedef struct log_place {
    uint32_t period;
    int64_t time;
    double wait;        /* The start of one that goes on past the last point, */
    int64_t resumes_at; /* and when it goes on. */
} log_place;

typedef struct pricer {
    replay *plan;
    double *factors;   /* By path. */
    log_place *places; /* By track. */
} pricer;

/* What a track did between two points. The wait is all that came after its last work. */
typedef struct interval {
    double cpu, delay;
    double wait;    /* As it is kept if nothing is known to have ended it. */
    double latency; /* Its part after the last source. */
    int64_t wait_start;
    /* A wait that was broken off for a moment, as a loop that polls is by an interrupt. */
    double broken_wait, broken_latency;
    int64_t broken_start;
    uint32_t wait_path;
    uint64_t changed;
} interval;

typedef struct reading {
    int64_t until, last_source;
    bool may_await;   /* Blocked time at its end may be a wait for the source. */
    bool knows_cores; /* The replay finds for itself when a track has no core. */
} reading;

static void add_period(interval *sum, const reading *how, const logged_period *spent,
                       wispi_range range, double factor)
{
    activity doing = (activity)spent->doing;
    double ns = (double)(range.to - range.from) * factor;
    if (doing <= BLOCKED && factor != 1)
        sum->changed += (uint64_t)(range.to - range.from);
    if (doing == PREEMPTED && !how->knows_cores)
        doing = WORKING;
    if (doing == WORKING || (doing == BLOCKED && !how->may_await)) {
        *(doing == WORKING ? &sum->cpu : &sum->delay) += ns;
        sum->delay += sum->wait;
        if (sum->wait > 0) {
            sum->broken_start = sum->wait_start;
            sum->broken_latency = sum->latency;
        }
        sum->broken_wait = range.to - range.from < MOMENT_NS ? sum->broken_wait + sum->wait : 0;
        sum->wait = sum->latency = 0;
        sum->wait_start = range.to;
    } else if (doing != PREEMPTED && doing != AWAY) {
        double resumed = spent->path == sum->wait_path ? sum->broken_wait : 0;
        sum->delay -= resumed;
        sum->broken_wait = 0;
        sum->wait_path = spent->path;
        sum->wait += resumed + (doing == VACANT ? 0 : ns);
        if (doing != WAITING_AWAY)
            sum->latency += (double)wispi_within(range, how->last_source, range.to) * factor;
    }
}

static interval read_interval(pricer *self, uint32_t track, const reading *how)
{
    log_place *place = self->places + track;
    interval sum = {.wait_start = place->time};
    while (place->period && place->time < how->until) {
        const logged_period *next =
            WISPI_GET(logged_period, self->plan->log->periods, place->period);
        int64_t end = WISPI_MIN(next->end, how->until);
        if (place->time >= place->resumes_at) {
            sum.wait += place->wait;
            place->wait = 0;
        }
        add_period(&sum, how, next, (wispi_range){place->time, end}, self->factors[next->path]);
        place->time = end;
        place->period = end == next->end ? next->next : place->period;
    }
    /* A shell sleeps until a signal comes, and only then asks which child has ended. */
    if (how->may_await && sum.broken_wait > 0 && how->last_source > sum.broken_start) {
        sum.delay -= sum.broken_wait;
        sum.latency = sum.broken_latency;
        sum.wait_start = sum.broken_start;
    }
    return sum;
}

/* Returns when the track's wait goes on, or -1. One that timed out goes on if the track waits again
 * at once, and has told no other anything by `next_point`. */
static int64_t resumption_of(const pricer *self, uint32_t track, const interval *ended,
                             int64_t next_point)
{
    const log_place *place = self->places + track;
    double spare = WISPI_MAX((double)MOMENT_NS, (double)(place->time - ended->wait_start) / 100);
    int64_t time = place->time;
    for (uint32_t number = place->period; number && spare > 0 && time <= next_point;) {
        const logged_period *next = WISPI_GET(logged_period, self->plan->log->periods, number);
        if (next->doing == WAITING || next->doing == WAITING_AWAY)
            return time == place->time || next->path == ended->wait_path ? time : -1;
        spare -= next->doing == PREEMPTED ? 0 : (double)(next->end - time);
        time = next->end;
        number = next->next;
    }
    return -1;
}

/* Is the next point the first of a runtime's task? */
static bool begins_task(const wispi_flows *flows, uint32_t number)
{
    const wispi_point *next =
        number + 1 < flows->points.count ? wispi_point_at(flows, number + 1) : NULL;
    return next && next->size == WISPI_SEAM && next->holder && !next->before;
}

/* A thread that is in no span waits in none either. If it begins one by taking what another gave,
 * as OpenMP's workers do, the time until then was a wait for that. */
static bool leads_straight_to_sources(const replay *plan, uint32_t number)
{
    const wispi_flows *flows = &plan->graph->flows;
    const replay_node *node = node_at(plan, number);
    if (plan->graph->by_task || node->sources || node->first_edge || !node->next)
        return false;
    const wispi_point *next = wispi_point_at(flows, node->next);
    return node_at(plan, node->next)->sources && !node_at(plan, node->next)->needs_worker &&
           next->time == wispi_point_at(flows, number)->time && ends_stretch(plan->graph, next);
}

static int64_t rounded(double ns)
{
    return (int64_t)WISPI_MIN(ns + 0.5, (double)WISPI_END_OF_TIME / 4);
}

/* A thread that takes a task out of a wait has not waited for itself. What is left of that wait
 * once the task is ready is the task's to pay. */
static uint64_t price_point(pricer *self, uint32_t number)
{
    replay *plan = self->plan;
    const wispi_flows *flows = &plan->graph->flows;
    const wispi_point *point = wispi_point_at(flows, number);
    const replay_node *node = node_at(plan, number);
    uint32_t track = track_of_point(flows, point);
    bool starts_task = begins_task(flows, number);
    if (!starts_task && leads_straight_to_sources(plan, number))
        return 0;
    interval sum =
        read_interval(self, track,
                      &(reading){point->time, node_at(plan, number + starts_task)->last_source,
                                 node->sources, plan->cores[source_of_track(flows->trace, track)]});
    replay_cost *cost = cost_at(plan, number);
    if (starts_task && node_at(plan, number + 1)->next)
        cost_at(plan, node_at(plan, number + 1)->next)->delay += rounded(sum.latency);
    if (node->pickup)
        cost_at(plan, node->next)->delay += node->pickup;
    if (!role_of(plan->graph, point->holder)->task)
        cost->latency =
            wispi_within(plan->graph->clocks.filter->range, node->last_source, point->time);
    if (!ends_stretch(plan->graph, point))
        return 0;
    int64_t silent_until =
        node->next && !node->first_edge ? wispi_point_at(flows, node->next)->time : point->time;
    int64_t resumption = node->sources || starts_task || sum.wait <= 0
                             ? -1
                             : resumption_of(self, track, &sum, silent_until);
    if (resumption >= 0) {
        self->places[track].wait += sum.wait;
        self->places[track].resumes_at = resumption;
        sum.wait = 0;
    }
    cost->cpu = rounded(sum.cpu);
    bool is_kept = !node->sources && !starts_task && time_needed(plan, number) == point->time;
    cost->delay += rounded(sum.delay + (is_kept ? sum.wait : 0));
    cost->latency = node->sources && !starts_task ? rounded(sum.latency) : 0;
    cost->was_woken = !node->has_message && node->last_source > sum.wait_start;
    return sum.changed;
}

uint64_t price_points(replay *plan, const double *factors)
{
    const wispi_flows *flows = &plan->graph->flows;
    const activity_log *log = plan->log;
    pricer self = {plan, allocate(log->paths.count, sizeof(double)),
                   allocate(flows->trace->tracks.count, sizeof(log_place))};
    uint64_t changed = 0;
    self.factors[0] = 1;
    for (size_t i = 1; i < log->paths.count; i++) {
        const name_path *path = WISPI_AT(name_path, log->paths, i);
        self.factors[i] = WISPI_MIN(self.factors[path->parent] * factors[path->name], 1e9);
    }
    for (size_t i = 0; i < flows->trace->tracks.count; i++)
        self.places[i] = (log_place){.period = log->tracks[i].first,
                                     .time = plan->graph->clocks.filter->range.from};
    for (uint32_t i = 1; i < flows->points.count && wispi_trim_pager(flows->pager); i++)
        *cost_at(plan, i) = (replay_cost){.pending = node_at(plan, i)->sources + 1};
    for (uint32_t i = 1; i < flows->points.count && wispi_trim_pager(flows->pager); i++)
        if (wispi_point_at(flows, i)->holder)
            changed += price_point(&self, i);
    free(self.factors);
    free(self.places);
    return changed;
}
