/* An arrow's ends are final only after the last event, so this table reads the whole trace first.
 */
#include "query/cursor.h"
#include "reader/events/flows.h"
#include "sql/tables.h"

typedef struct flow_reader {
    const trace_filter *filter;
    wispi_flows flows; /* A holder's stamp is its id, and its name whether the filter shows it. */
    uint64_t last_id;
    size_t last_edge;
} flow_reader;

static bool follow(void *state, const wispi_event *event, const filter_result *seen)
{
    flow_reader *reader = state;
    number_span(event, &reader->last_id);
    wispi_flows_event(&reader->flows, event,
                      (wispi_tags){reader->last_id, seen->thread, seen->shown != NULL});
    return true;
}

static void open_flows(void *state, const sql_table *table, const row_request *request)
{
    const trace_filter *filter = request->filter;
    flow_reader *reader = state;
    (void)table;
    reader->filter = filter;
    wispi_flows_begin(&reader->flows, filter->trace);
    if (wispi_has_flows(filter->trace))
        visit_everything(filter, NULL, follow, reader);
    wispi_flows_finish(&reader->flows);
}

static void close_flows(void *state)
{
    wispi_flows_free(&((flow_reader *)state)->flows);
}

/* Fills three cells, and tells whether the filter shows this end. */
static bool fill_end(const flow_reader *reader, cell *row, uint32_t point, uint32_t holder)
{
    const trace_filter *filter = reader->filter;
    const wispi_point *at = wispi_point_at(&reader->flows, point);
    const wispi_holder *span = wispi_holder_at(&reader->flows, holder ? holder : at->holder);
    if (!point) {
        FILL_ROW(row, NO_CELL, NO_CELL, NO_CELL);
        return !is_filtering(filter);
    }
    FILL_ROW(row, TIME_CELL(at->time),
             known_cell(wispi_point_at(&reader->flows, span->begin)->stamp),
             NUMBER_CELL((uint64_t)span->track + 1));
    if (!is_in_range(filter, at->time))
        return false;
    return span->begin ? span->name
                       : !is_hidden(filter, span->track) && !filter->names.count &&
                             !filter->categories && !filter->tests.count;
}

static bool next_flow(void *state, cell *row)
{
    flow_reader *reader = state;
    while (reader->last_edge + 1 < reader->flows.edges.count) {
        const wispi_edge *edge = wispi_edge_at(&reader->flows, ++reader->last_edge);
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
