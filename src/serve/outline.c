/* What a trace is made of: its processes, tracks and rows. */
#include "base/memory.h"
#include "load/open.h"
#include "report/common.h"
#include "serve/api.h"

static void put_files(output *out, const wispi_trace *trace)
{
    static const column columns[] = {{.key = "path"}, {.key = "bytes"}, {.key = "signal"}};
    begin_table(out, "files", columns, WISPI_COUNT(columns));
    EACH (wispi_source, source, trace->sources)
        put_row(out, (cell[]){WORDS_CELL(file_of(source)->path), BYTES_CELL(size_on_disk(source)),
                              source->has_result && source->result_signal
                                  ? COUNT_CELL(source->result_signal)
                                  : NO_CELL});
    end_table(out);
}

static void put_processes(const api_call *call)
{
    static const column columns[] = {
        {.key = "id"}, {.key = "pid"}, {.key = "name"}, {.key = "command"}, {.key = "file"}};
    const wispi_trace *trace = call->trace;
    output *out = call->out;
    begin_table(out, "processes", columns, WISPI_COUNT(columns));
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        const wispi_process_info *process = wispi_process_at(trace, i);
        if (!process->is_tool)
            put_row(out,
                    (cell[]){process_id_cell(call, i), COUNT_CELL(process->pid),
                             string_cell(trace, process->program),
                             string_cell(trace, process->command), COUNT_CELL(process->source)});
    }
    end_table(out);
}

static const char *kind_of_track(const wispi_trace *trace, const wispi_track_info *track)
{
    if (track->is_thread || track->is_fiber)
        return track->is_thread ? "thread" : "fiber";
    return wispi_is_async_track(trace, (uint32_t)(track - wispi_track_at(trace, 0))) ? "async"
                                                                                     : "custom";
}

static void put_tracks(const api_call *call)
{
    static const column columns[] = {
        {.key = "id"}, {.key = "process"}, {.key = "kind"}, {.key = "name"}, {.key = "tid"}};
    const wispi_trace *trace = call->trace;
    wispi_array tracks = {0};
    EACH (wispi_track_info, track, trace->tracks)
        *WISPI_PUSH(const wispi_track_info *, tracks) = track;
    sort_tracks(&tracks);
    begin_table(call->out, "tracks", columns, WISPI_COUNT(columns));
    EACH (const wispi_track_info *, each, tracks) {
        const wispi_track_info *track = *each;
        put_row(call->out,
                (cell[]){track_id_cell(call, (uint32_t)(track - wispi_track_at(trace, 0))),
                         process_id_cell(call, track->process),
                         WORDS_CELL(kind_of_track(trace, track)),
                         TEXT_CELL(wispi_trace_string(trace, track->name)),
                         track->tid ? COUNT_CELL(track->tid) : NO_CELL});
    }
    end_table(call->out);
    wispi_array_free(&tracks);
}

static void put_rows(const api_call *call)
{
    static const char *const kinds[ROW_KIND_COUNT] = {"spans",   "marks", "samples", "states",
                                                      "arrows",  "lost",  "frames",  "core",
                                                      "counter", "heap"};
    static const column columns[] = {{.key = "id"},      {.key = "kind"},  {.key = "track"},
                                     {.key = "process"}, {.key = "name"},  {.key = "number"},
                                     {.key = "depths"},  {.key = "count"}, {.key = "from_ns"},
                                     {.key = "to_ns"}};
    begin_table(call->out, "rows", columns, WISPI_COUNT(columns));
    EACH (zoom_row, row, call->viewed->index.rows) {
        bool has_name = row->kind > ROW_LOST && row->kind != ROW_CORE;
        put_row(
            call->out,
            (cell[]){row_id_cell(call, row), WORDS_CELL(kinds[row->kind]),
                     row->kind <= ROW_LOST ? track_id_cell(call, row->owner) : NO_CELL,
                     has_name ? process_id_cell(call, row->owner) : NO_CELL,
                     has_name ? TEXT_CELL(wispi_trace_string(call->trace, row->detail)) : NO_CELL,
                     has_name ? NO_CELL : COUNT_CELL(row->detail), COUNT_CELL(row->depths),
                     COUNT_CELL(row->count), TIME_CELL(row->range.from), TIME_CELL(row->range.to)});
    }
    end_table(call->out);
}

void answer_outline(api_call *call)
{
    put_fact(call->out, "generation", NULL, COUNT_CELL(call->viewed->generation));
    put_fact(call->out, "live", NULL, FLAG_CELL(call->viewed->is_live));
    put_fact(call->out, "duration_ns", NULL, DURATION_CELL(call->trace->end));
    put_fact(call->out, "index_bytes", NULL, BYTES_CELL(call->viewed->index.size));
    put_fact(call->out, "index_was_cached", NULL, FLAG_CELL(call->viewed->index.was_cached));
    put_losses(call->out, call->trace);
    put_files(call->out, call->trace);
    put_processes(call);
    put_tracks(call);
    put_rows(call);
}
