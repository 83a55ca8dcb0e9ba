#include "report/critical_path.h"

#include "base/memory.h"
#include "base/pager.h"
#include "base/units.h"
#include "model/sched/work_clocks.h"
#include "report/common.h"
#include "report/steps.h"

#include <stdlib.h>

/* The graph takes about 300 bytes a task, and what is more than this goes to disk. */
enum { GRAPH_MEMORY = 256 << 20 };

typedef struct survey {
    work_clocks clocks;
    wispi_flows flows;
    work_status *status;
    bool has_flows;
    stretch longest; /* The span with the most work. */
    uint64_t edges, wakes, unmatched;
    bool by_task, has_edges; /* These look beyond the range, so that all frames are read alike. */
} survey;

static void offer_longest(survey *state, const work_clock *clock, const wispi_event *end)
{
    const open_span *span = innermost_span(&clock->open);
    if (span && clock->work - span->tag >= state->longest.work)
        state->longest = (stretch){.start = end->span->start,
                                   .end = end->time,
                                   .work = clock->work - span->tag,
                                   .name = span->name,
                                   .track = end->track};
}

static bool visit(void *context, const wispi_event *event, const filter_result *seen)
{
    survey *state = context;
    const work_clock *clock = advance_clock(&state->clocks, event, seen);
    if (!clock || (event->kind == WISPI_WAKE && state->clocks.filter->hides_waits))
        return true;
    if (event->kind == WISPI_END && seen->shown && is_work(event->span))
        offer_longest(state, clock, event);
    follow_work(&state->clocks, event, seen);
    const open_span *span = innermost_span(&clock->open);
    if (state->has_flows)
        wispi_flows_event(&state->flows, event,
                          (wispi_tags){clock->work, seen->thread, span ? span->name : WISPI_NONE});
    return !should_stop(state->status);
}

/* A thread may go on working after its last wait or wake. */
static void end_tracks(survey *state)
{
    for (uint32_t i = 0; i < state->flows.trace->tracks.count; i++) {
        const work_clock *clock = state->clocks.tracks + i;
        wispi_flows_point(&state->flows, i, clock->since,
                          (wispi_tags){clock->work, clock->thread, WISPI_NONE});
    }
}

static void count_edges(survey *state, const trace_filter *filter)
{
    for (size_t i = 1; i < state->flows.edges.count && wispi_trim_pager(state->flows.pager); i++) {
        const wispi_edge *edge = wispi_edge_at(&state->flows, i);
        const wispi_point *to = wispi_point_at(&state->flows, edge->to);
        uint32_t track = wispi_holder_at(&state->flows, to->holder)->track;
        if (edge->to && wispi_track_at(filter->trace, track)->hidden)
            continue;
        state->has_edges |= edge->from != 0;
        state->by_task |= edge->from && edge->kind != WISPI_WAKE;
        if (to->time < filter->range.from || to->time > filter->range.to)
            continue;
        if (!edge->from)
            state->unmatched++;
        else
            ++*(edge->kind == WISPI_WAKE ? &state->wakes : &state->edges);
    }
}

static void choose_path(survey *state, chain *path)
{
    size_t tracks = state->flows.trace->tracks.count;
    if (state->has_edges) {
        find_longest_chain(&state->flows, state->by_task, path);
        return;
    }
    *path = (chain){.length = state->longest.work, .work = allocate(tracks, sizeof *path->work)};
    for (size_t i = 0; i < tracks; i++)
        path->work[i] = state->clocks.tracks[i].busy;
    *WISPI_APPEND(stretch, path->stretches) = state->longest;
}

static void put_summary(output *out, const survey *state, const chain *path)
{
    const char *model = state->by_task ? "tasks" : "threads";
    char bytes[80];
    wispi_builder rounded = wispi_build(bytes, sizeof bytes);
    uint64_t work = 0;
    for (size_t i = 0; i < state->flows.trace->tracks.count; i++)
        work += path->work[i];
    double speedup = path->length ? (double)work / (double)path->length : 1;
    add_formatted(&rounded, "%.2fx at best", speedup);
    put_fact(out, "length_ns", "Length", DURATION_CELL(path->length));
    put_fact(out, "work_ns", "Total work", DURATION_CELL(work));
    put_fact(out, "speedup", NULL, VALUE_CELL(wispi_float(speedup)));
    put_fact(out, NULL, "Speed-up", TEXT_CELL(wispi_built(&rounded)));
    put_fact(out, "model", NULL, WORDS_CELL(state->has_edges ? model : "longest span"));
    put_fact(out, "edges", state->edges ? "Edges" : NULL, COUNT_CELL(state->edges));
    put_fact(out, "wakes", state->wakes ? "Wakes" : NULL, COUNT_CELL(state->wakes));
    put_fact(out, "unmatched_reads", NULL, COUNT_CELL(state->unmatched));
    wispi_builder reads = wispi_build(bytes, sizeof bytes);
    add_count(&reads, state->unmatched);
    add_formatted(&reads, " read%s of what no span had written", state->unmatched == 1 ? "" : "s");
    put_fact(out, NULL, state->unmatched ? "Unmatched" : NULL, TEXT_CELL(wispi_built(&reads)));
}

static void put_threads(output *out, const work_clocks *clocks, const chain *path)
{
    static const column columns[] = {THREAD_COLUMNS("Tid"),
                                     {"busy_ns", "Busy", false, 0},
                                     {"busy_share", "Busy%", false, 0},
                                     {"waiting_ns", "Waiting", false, 0},
                                     {"waiting_share", "Waiting%", false, 0}};
    const wispi_trace *trace = clocks->filter->trace;
    uint64_t whole = (uint64_t)wispi_within(clocks->filter->range, 0, trace->end);
    wispi_array threads = {0};
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const wispi_track_info *track = wispi_track_at(trace, i);
        if (track->is_thread && (!track->hidden || path->work[i]))
            *WISPI_PUSH(const wispi_track_info *, threads) = track;
    }
    sort_tracks(&threads);
    begin_table(out, "threads", columns, WISPI_COUNT(columns));
    EACH (const wispi_track_info *, track, threads) {
        size_t number = (size_t)(*track - wispi_track_at(trace, 0));
        uint64_t busy = path->work[number], waiting = clocks->tracks[number].waiting;
        put_row(out,
                (cell[]){THREAD_CELLS(trace, *track), DURATION_CELL(busy), share_cell(busy, whole),
                         DURATION_CELL(waiting), share_cell(waiting, whole)});
    }
    end_table(out);
    wispi_array_free(&threads);
}

static void put_doubts(output *out, const wispi_flows *flows)
{
    wispi_losses losses = wispi_count_losses(flows->trace);
    bool is_doubtful = flows->has_queues && (losses.events || losses.damage);
    put_losses(out, flows->trace);
    put_fact(out, "queues_uncertain", NULL, FLAG_CELL(is_doubtful));
    if (is_doubtful)
        put_sentence(
            out, true,
            wispi_c_string("With events missing, a receive may be tied to the wrong send."));
}

static void put_path(output *out, const survey *state, chain *path, size_t top)
{
    const trace_filter *filter = state->clocks.filter;
    bool is_named = state->by_task || !state->has_edges;
    put_doubts(out, &state->flows);
    put_summary(out, state, path);
    put_steps(out,
              &(steps_request){filter, path, is_named ? &state->clocks.lanes.names : NULL, top});
    put_threads(out, &state->clocks, path);
    if (!state->has_edges && !path->length)
        put_no_spans(out, filter);
    else if (!state->has_edges)
        put_sentence(out, false,
                     wispi_c_string("No edges, so this is the longest span. Record them with "
                                    "WISP_WRITE and WISP_READ, WISP_SEND and WISP_RECEIVE, or "
                                    "WISP_WAIT_BEGIN and WISP_WAKE."));
}

void show_critical_path(output *out, const trace_filter *filter, size_t top, work_status *status)
{
    survey state = {.clocks = new_clocks(filter),
                    .status = status,
                    .has_flows = wispi_has_flows(filter->trace)};
    wispi_pager *pager = open_pager(GRAPH_MEMORY, state.status);
    wispi_flows_begin_paged(&state.flows, filter->trace, pager);
    visit_everything(filter, "Matching", visit, &state);
    end_tracks(&state);
    wispi_flows_finish(&state.flows);
    count_edges(&state, filter);
    chain path;
    choose_path(&state, &path);
    wispi_flows_free(&state.flows);
    if (!should_stop(state.status))
        put_path(out, &state, &path, top);
    free_chain(&path);
    free_clocks(&state.clocks);
    close_pager(pager);
}
