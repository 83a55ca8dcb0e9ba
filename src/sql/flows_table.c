/* An arrow's ends are final only after the last event, so this table reads the whole trace first.
 */
#include "base/memory.h"
#include "base/pager.h"
#include "query/cursor.h"
#include "reader/events/flows.h"
#include "sql/tables.h"

enum { FLOWS_BUDGET = 48 << 20 };

typedef struct track_in_file {
    uint32_t file, id;
} track_in_file;

typedef struct file_of_flows {
    uint64_t last_id;
    uint32_t tracks, first_edge;
} file_of_flows;

typedef struct flow_reader {
    const trace_filter *filter;
    wispi_flows flows; /* A holder's stamp is its id, and its name whether the filter shows it. */
    size_t last_edge;
    work_status status;
    wispi_pager *pager;

    /* Unless it is by file, all tracks count as the first file's. */
    wispi_array tracks;     /* track_in_file */
    wispi_array files;      /* file_of_flows */
    wispi_paged next_edges; /* uint32_t by edge: the next that ends in its file. */
    uint32_t next_edge, last_file;
    bool is_by_file;
} flow_reader;

static const track_in_file *track_at(const flow_reader *reader, uint32_t track)
{
    return WISPI_AT(track_in_file, reader->tracks, track);
}

static bool follow(void *state, const wispi_event *event, const filter_result *seen)
{
    flow_reader *reader = state;
    uint64_t *last_id =
        &WISPI_AT(file_of_flows, reader->files, track_at(reader, event->track)->file)->last_id;
    number_span(event, last_id);
    wispi_flows_event(&reader->flows, event,
                      (wispi_tags){*last_id, seen->thread, seen->shown != NULL});
    return wispi_trim_pager(reader->pager);
}

static const wispi_holder *holder_of(const flow_reader *reader, uint32_t point, uint32_t holder)
{
    return wispi_holder_at(&reader->flows,
                           holder ? holder : wispi_point_at(&reader->flows, point)->holder);
}

static void sort_into_files(flow_reader *reader)
{
    wispi_use_pager(&reader->next_edges, reader->pager);
    wispi_paged_extend(&reader->next_edges, sizeof(uint32_t), reader->flows.edges.count);
    for (size_t i = reader->flows.edges.count; i-- > 1 && wispi_trim_pager(reader->pager);) {
        const wispi_edge *edge = wispi_edge_at(&reader->flows, i);
        uint32_t track = holder_of(reader, edge->to, edge->reader)->track;
        file_of_flows *file = WISPI_AT(file_of_flows, reader->files, track_at(reader, track)->file);
        *WISPI_EDIT(uint32_t, reader->next_edges, i) = file->first_edge;
        file->first_edge = (uint32_t)i;
    }
}

static void open_flows(void *state, const sql_table *table, const row_request *request)
{
    const trace_filter *filter = request->filter;
    flow_reader *reader = state;
    (void)table;
    reader->filter = filter;
    reader->is_by_file = request->is_by_file;
    reader->pager = open_pager(FLOWS_BUDGET, &reader->status);
    EACH (wispi_track_info, track, filter->trace->tracks) {
        uint32_t number =
            request->is_by_file ? wispi_process_at(filter->trace, track->process)->source : 0;
        file_of_flows *file = item_at(&reader->files, sizeof *file, number);
        *WISPI_PUSH(track_in_file, reader->tracks) = (track_in_file){number, ++file->tracks};
    }
    wispi_flows_begin_paged(&reader->flows, filter->trace, reader->pager);
    if (wispi_has_flows(filter->trace))
        visit_everything(filter, NULL, follow, reader);
    wispi_flows_finish(&reader->flows);
    if (request->is_by_file)
        sort_into_files(reader);
}

void choose_flows_into(void *state, size_t file)
{
    flow_reader *reader = state;
    reader->next_edge =
        ((file_of_flows *)item_at(&reader->files, sizeof(file_of_flows), file))->first_edge;
}

size_t file_of_last_flow(const void *state)
{
    return ((const flow_reader *)state)->last_file;
}

static void close_flows(void *state)
{
    flow_reader *reader = state;
    wispi_flows_free(&reader->flows);
    wispi_paged_free(&reader->next_edges);
    close_pager(reader->pager);
    wispi_array_free(&reader->tracks);
    wispi_array_free(&reader->files);
}

/* Fills three cells, and tells whether the filter shows this end. */
static bool fill_end(const flow_reader *reader, cell *row, uint32_t point, uint32_t holder)
{
    const trace_filter *filter = reader->filter;
    const wispi_point *at = wispi_point_at(&reader->flows, point);
    const wispi_holder *span = holder_of(reader, point, holder);
    if (!point) {
        FILL_ROW(row, NO_CELL, NO_CELL, NO_CELL);
        return !is_filtering(filter);
    }
    FILL_ROW(row, TIME_CELL(at->time),
             known_cell(wispi_point_at(&reader->flows, span->begin)->stamp),
             NUMBER_CELL(track_at(reader, span->track)->id));
    if (!is_in_range(filter, at->time))
        return false;
    return span->begin ? span->name
                       : !is_hidden(filter, span->track) && !filter->names.count &&
                             !filter->categories && !filter->tests.count;
}

static bool move_on(flow_reader *reader)
{
    if (!wispi_trim_pager(reader->pager) || should_stop(&reader->status)) {
        set_current_error("%s", reader->status.message);
        return false;
    }
    if (!reader->is_by_file)
        return ++reader->last_edge < reader->flows.edges.count;
    reader->last_edge = reader->next_edge;
    reader->next_edge =
        reader->last_edge ? *WISPI_GET(uint32_t, reader->next_edges, reader->last_edge) : 0;
    return reader->last_edge;
}

static bool next_flow(void *state, cell *row)
{
    flow_reader *reader = state;
    while (move_on(reader)) {
        const wispi_edge *edge = wispi_edge_at(&reader->flows, reader->last_edge);
        reader->last_file =
            track_at(reader, holder_of(reader, edge->from ? edge->from : edge->to, 0)->track)->file;
        bool is_wake = edge->kind == WISPI_WAKE;
        bool shows_start = fill_end(reader, row + 2, edge->from, 0);
        bool shows_end = fill_end(reader, row + 5, edge->to, edge->reader);
        FILL_ROW(row, trace_string_cell(reader->filter->trace, edge->name),
                 WORDS_CELL(is_wake                    ? "wake"
                            : edge->kind == WISPI_SEND ? "send"
                                                       : "write"));
        row[8] = known_cell(wispi_size_at(wispi_point_at(&reader->flows, edge->from)));
        if ((shows_start || shows_end) && !(is_wake && reader->filter->hides_waits))
            return true;
    }
    return false;
}

const sql_table flows_table = {
    .name = "flows",
    .meaning = "an arrow from a write, send or wake",
    .columns = {TEXT_COLUMN("name"), TEXT_COLUMN("kind"), INTEGER_COLUMN("from_ns"),
                INTEGER_COLUMN("from_span_id"), INTEGER_COLUMN("from_thread_id"),
                INTEGER_COLUMN("to_ns"), INTEGER_COLUMN("to_span_id"),
                INTEGER_COLUMN("to_thread_id"), INTEGER_COLUMN("bytes")},
    .reader_size = sizeof(flow_reader),
    .open = open_flows,
    .next = next_flow,
    .close = close_flows};
