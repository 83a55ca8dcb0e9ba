#include "report/critical_path.h"

#include "base/memory.h"
#include "base/units.h"
#include "report/common.h"
#include "report/doubts.h"
#include "report/steps.h"

static void put_summary(output *out, const work_graph *state, const chain *path)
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
    put_fact(out, NULL, path->length ? "Speed-up" : NULL, TEXT_CELL(wispi_built(&rounded)));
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
    const wispi_trace *trace = clocks->filter->trace;
    const column columns[] = {THREAD_COLUMNS("Tid"),
                              {"busy_ns", "Busy", false, 0},
                              {"busy_share", "Busy%", false, 0},
                              {"waiting_ns", "Waiting", false, 0},
                              {"waiting_share", "Waiting%", false, 1},
                              {NULL, "Preempted", false, 0},
                              {.key = "preempted_ns"},
                              {"idle_ns", "Idle", false, 0},
                              program_column(trace)};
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
        uint64_t preempted = clocks->tracks[number].preempted;
        put_row(out,
                (cell[]){THREAD_CELLS(trace, *track), DURATION_CELL(busy), share_cell(busy, whole),
                         DURATION_CELL(waiting), share_cell(waiting, whole),
                         knows_time_off_core(clocks) ? DURATION_CELL(preempted) : NO_CELL,
                         DURATION_CELL(preempted),
                         DURATION_CELL(whole - WISPI_MIN(busy + waiting + preempted, whole)),
                         PROGRAM_CELL(trace, *track)});
    }
    end_table(out);
    wispi_array_free(&threads);
}

static void put_path(output *out, work_graph *graph, chain *path, size_t top)
{
    put_doubts(out, graph);
    put_summary(out, graph, path);
    put_steps(out,
              &(steps_request){&graph->clocks, path, graph->by_task || !graph->has_edges, top});
    if (graph->has_edges || path->length || out->format != AS_TEXT)
        put_threads(out, &graph->clocks, path);
    if (!graph->has_edges && !path->length)
        put_no_spans(out, graph->clocks.filter);
    else if (!graph->has_edges)
        put_sentence(out, false,
                     wispi_c_string("No edges, so this is the longest span. Record them with "
                                    "--locks, --openmp or --mpi, or mark them with WISP_WRITE and "
                                    "WISP_READ, or WISP_SEND and WISP_RECEIVE."));
    else if (!knows_time_off_core(&graph->clocks))
        put_sentence(out, false,
                     wispi_c_string("Time off the core counts as work here. `wisp record --locks` "
                                    "tells it apart."));
}

void show_critical_path(output *out, const trace_filter *filter, size_t top, work_status *status)
{
    work_graph graph;
    chain path;
    open_graph(&graph, filter, status);
    build_graph(&graph);
    find_longest_chain(&graph, &path);
    free_points(&graph);
    if (!should_stop(status))
        put_path(out, &graph, &path, top);
    free_chain(&path);
    close_graph(&graph);
}
