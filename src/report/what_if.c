#include "report/what_if.h"

#include "base/memory.h"
#include "base/names.h"
#include "base/units.h"
#include "load/facts.h"
#include "model/replay/replay.h"
#include "report/common.h"
#include "report/doubts.h"

#include <math.h>
#include <stdlib.h>

/* A ranking tries as many names as take a few seconds, within these bounds. */
enum { FEWEST_TRIED = 12, MOST_TRIED = 1000, POINTS_TRIED = 30000000 };

typedef struct forecast {
    const what_if_request *request;
    work_graph graph;
    activity_log log;
    replay plan;
    const wispi_strings *names;
    double *factors;  /* By name. */
    uint64_t *inside; /* By name: the time in such spans. */
    uint64_t asked;   /* That in the spans that the request changes. */
    int64_t measured;
    replay_result unchanged;
} forecast;

typedef struct candidate {
    uint32_t name;
    uint64_t inside;
    int64_t predicted;
} candidate;

/* What the replay gets wrong of the run as it was, it is taken to get wrong of any other. */
static int64_t predicted_length(const forecast *self, replay_result changed)
{
    double ratio = (double)changed.length / (double)WISPI_MAX(self->unchanged.length, 1);
    return (int64_t)WISPI_MIN((double)self->measured * ratio + 0.5, (double)WISPI_END_OF_TIME);
}

/* A name that is there is never taken for a pattern. */
static void apply_change(forecast *self, const span_change *change, work_status *status)
{
    wispi_string pattern = copy_string(change->name);
    uint32_t exact = wispi_find_string(self->names, pattern);
    bool is_found = false;
    for (uint32_t i = 0; i < self->names->ends.count; i++) {
        if (exact == WISPI_NONE ? !is_called(wispi_string_at(self->names, i), pattern.bytes)
                                : i != exact)
            continue;
        self->factors[i] = change->factor;
        is_found = true;
    }
    if (!is_found) {
        char bytes[512];
        wispi_builder near = wispi_build(bytes, sizeof bytes);
        add_near_names(&near, self->names, pattern.bytes);
        set_error(status, "--what-if: no span of a thread or a fiber is called '%.100s'%s%s",
                  pattern.bytes, near.size ? "; the nearest: " : "", bytes);
    }
    free_string(pattern);
}

static uint64_t time_changed(const forecast *self)
{
    const activity_log *log = &self->log;
    bool *is_changed = allocate(log->paths.count, sizeof *is_changed);
    uint64_t ns = 0;
    for (size_t i = 1; i < log->paths.count; i++) {
        const name_path *path = WISPI_AT(name_path, log->paths, i);
        is_changed[i] = is_changed[path->parent] || self->factors[path->name] != 1;
        ns += is_changed[i] ? path->ns : 0;
    }
    free(is_changed);
    return ns;
}

static void check_graph(const forecast *self, work_status *status)
{
    const work_clocks *clocks = &self->graph.clocks;
    size_t working = 0;
    for (size_t i = 0; i < clocks->filter->trace->tracks.count; i++)
        working += clocks->tracks[i].busy != 0;
    if (!working)
        set_error(status, "there is no work to replay; record with --locks, --openmp or --mpi");
    else if (working > 1 && !self->graph.has_edges)
        set_error(status, "the trace does not say how its threads depend on each other; record it "
                          "with --locks, --openmp or --mpi");
    else if (self->request->cores && !self->plan.pool_sizes.count && !knows_time_off_core(clocks))
        set_error(status, "--cores needs tasks, or a trace that was recorded with --locks");
}

static int most_time_first(const void *first, const void *second)
{
    const candidate *a = first, *b = second;
    return a->inside != b->inside ? COMPARE(b->inside, a->inside) : COMPARE(a->name, b->name);
}

static int best_first(const void *first, const void *second)
{
    const candidate *a = first, *b = second;
    return a->predicted != b->predicted ? COMPARE(a->predicted, b->predicted)
                                        : most_time_first(second, first);
}

/* Returns an array of candidate, and counts those that were not tried. */
static wispi_array try_names(forecast *self, size_t *untried, const work_status *status)
{
    size_t most = POINTS_TRIED / (self->graph.flows.points.count + self->log.periods.count);
    wispi_array candidates = {0};
    for (uint32_t i = 0; i < self->names->ends.count; i++)
        if (self->inside[i])
            *WISPI_PUSH(candidate, candidates) = (candidate){.name = i, .inside = self->inside[i]};
    sort_items(&candidates, sizeof(candidate), most_time_first);
    most = WISPI_MIN(WISPI_MAX(most, FEWEST_TRIED), MOST_TRIED);
    *untried = candidates.count - WISPI_MIN(most, candidates.count);
    candidates.count -= *untried;
    EACH (candidate, each, candidates) {
        double before = self->factors[each->name];
        self->factors[each->name] *= self->request->rank_factor;
        if (!should_stop(status))
            each->predicted = predicted_length(
                self, run_replay(&self->plan, self->factors, self->request->cores));
        self->factors[each->name] = before;
    }
    sort_items(&candidates, sizeof(candidate), best_first);
    return candidates;
}

static void put_ranking(output *out, const forecast *self, const wispi_array *candidates,
                        int64_t length, size_t untried)
{
    char title[48], bytes[128];
    wispi_builder head = wispi_build(title, sizeof title), note = wispi_build(bytes, sizeof bytes);
    add_formatted(&head, "If this took %g%% of its time", 100 * self->request->rank_factor);
    const column columns[] = {{"name", title, true, 0},
                              {"time_ns", "Time", false, 1},
                              {"predicted_ns", "Run", false, 0},
                              {"saved_ns", "Saved", false, 0},
                              {"saved_share", "Saved%", false, 0}};
    size_t top = self->request->top,
           shown = top ? WISPI_MIN(top, candidates->count) : candidates->count;
    begin_table(out, "what_if", columns, WISPI_COUNT(columns));
    for (size_t i = 0; i < shown; i++) {
        const candidate *row = WISPI_AT(candidate, *candidates, i);
        uint64_t saved = (uint64_t)WISPI_MAX(length - row->predicted, 0);
        put_row(out, (cell[]){TEXT_CELL(wispi_string_at(self->names, row->name)),
                              DURATION_CELL(row->inside), DURATION_CELL(row->predicted),
                              DURATION_CELL(saved), share_cell(saved, (uint64_t)length)});
    }
    end_table(out);
    put_rows_left_out(out, candidates->count - shown, "--top 0");
    add_formatted(&note, "%zu names with less time were not tried.", untried);
    if (untried)
        put_sentence(out, false, wispi_built(&note));
}

static void put_share(output *out, bool is_warning, const char *before, double share,
                      const char *after)
{
    char bytes[320];
    wispi_builder sentence = wispi_build(bytes, sizeof bytes);
    add_formatted(&sentence, "%s%.0f%% %s", before, 100 * share, after);
    put_sentence(out, is_warning, wispi_built(&sentence));
}

/* Says what in this trace the model cannot account for, and what it never does. */
static void put_caveats(output *out, const forecast *self, replay_result changed)
{
    double error = fabs((double)self->unchanged.length / (double)WISPI_MAX(self->measured, 1) - 1);
    double kept = (double)changed.kept / (double)WISPI_MAX(changed.length, 1);
    double missed = self->asked ? 1 - (double)changed.changed / (double)self->asked : 0;
    end_paragraph(out);
    if (error > 0.1)
        put_share(out, true, "A replay with no change is off by ", error,
                  "of the run, so trust this no further. Other programs, or threads that spin "
                  "while they wait, may have taken its cores.");
    if (missed > 0.1)
        put_share(
            out, true, "", missed,
            "of that time is in no task, or on a thread with no edge, and is left as it was.");
    if (kept > 0.1)
        put_share(
            out, false, "", kept,
            "of the predicted run is sleep, input, time outside tasks, or waits with no known "
            "waker. That keeps its length, unless it is in a span that changes.");
    if (kept > 0.5 && has_several_programs(self->graph.flows.trace))
        put_sentence(out, true,
                     wispi_c_string(
                         "Pipes and sockets give no edges. If these programs feed each other, this "
                         "prediction is wrong; the one with the most Busy time in `wisp path` sets "
                         "their pace."));
    if (!knows_time_off_core(&self->graph.clocks))
        put_sentence(out, false,
                     wispi_c_string("Without --locks, a wait that is not marked counts as work."));
    if (self->request->cores)
        put_sentence(out, false,
                     wispi_c_string("Only tasks move to other cores. Threads, loops and ranks stay "
                                    "divided as they were."));
    put_sentence(out, false,
                 wispi_c_string("Left out: caches, memory bandwidth, and locks that were free in "
                                "this run."));
}

static void put_forecast(output *out, forecast *self, work_status *status)
{
    const what_if_request *request = self->request;
    bool has_change = request->change_count || request->cores;
    replay_result changed =
        has_change ? run_replay(&self->plan, self->factors, request->cores) : self->unchanged;
    int64_t length = has_change ? predicted_length(self, changed) : self->measured;
    size_t untried = 0;
    wispi_array candidates = request->ranks ? try_names(self, &untried, status) : (wispi_array){0};
    if (!should_stop(status)) {
        put_doubts(out, &self->graph);
        put_fact(out, "measured_ns", "Measured", DURATION_CELL(self->measured));
        put_fact(out, "predicted_ns", has_change ? "Predicted" : NULL, DURATION_CELL(length));
        put_fact(out, "change", has_change ? "Change" : NULL,
                 CHANGE_CELL((double)length / (double)WISPI_MAX(self->measured, 1) - 1));
        put_fact(out, "replayed_ns", NULL, DURATION_CELL(self->unchanged.length));
        put_fact(out, "kept_ns", NULL, DURATION_CELL(changed.kept));
        if (request->ranks)
            put_ranking(out, self, &candidates, length, untried);
        put_caveats(out, self, changed);
    }
    wispi_array_free(&candidates);
}

void show_what_if(output *out, const trace_filter *filter, const what_if_request *request,
                  work_status *status)
{
    forecast self = {.request = request,
                     .measured = wispi_within(filter->range, 0, filter->trace->end)};
    open_graph(&self.graph, filter, status);
    begin_log(&self.log, &self.graph);
    build_graph(&self.graph);
    plan_replay(&self.plan, &self.log);
    self.names = &self.graph.clocks.lanes.names;
    self.inside = time_in_names(&self.log);
    self.factors = allocate(self.names->ends.count, sizeof *self.factors);
    for (size_t i = 0; i < self.names->ends.count; i++)
        self.factors[i] = 1;
    if (!should_stop(status))
        check_graph(&self, status);
    if (!should_stop(status))
        self.unchanged = run_replay(&self.plan, self.factors, 0);
    for (size_t i = 0; i < request->change_count && !should_stop(status); i++)
        apply_change(&self, request->changes + i, status);
    self.asked = time_changed(&self);
    if (!should_stop(status))
        put_forecast(out, &self, status);
    free(self.factors);
    free(self.inside);
    free_replay(&self.plan);
    free_log(&self.log);
    close_graph(&self.graph);
}
