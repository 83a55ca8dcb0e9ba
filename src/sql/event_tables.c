/* The tables whose rows each come from one event. */
#include "model/spans/frame_list.h"
#include "query/cursor.h"
#include "query/span_names.h"
#include "query/span_times.h"
#include "reader/index/render.h"
#include "sql/tables.h"

typedef struct event_reader {
    event_cursor cursor;
    const trace_filter *filter;
    const wispi_trace *trace;
    uint32_t kind, columns;
    int64_t until;
    uint64_t last_id, span_id;
    wispi_bytes details; /* What is left of that span's. */
    char text[WISPI_MAX_RENDERED], name[WISPI_MAX_RENDERED];
} event_reader;

static void open_events(void *state, const sql_table *table, const row_request *request)
{
    const trace_filter *filter = request->filter;
    event_reader *reader = state;
    reader->filter = filter;
    reader->trace = filter->trace;
    reader->kind = table->kind;
    reader->columns = request->columns;
    /* A span that ends after the filter's range is shown as ending with it. */
    reader->until = request->until < filter->range.to ? request->until : INT64_MAX;
    open_cursor(&reader->cursor, filter, NULL, true);
}

static void close_events(void *state)
{
    close_cursor(&((event_reader *)state)->cursor);
}

/* Returns the event as the filter shows it, or NULL at the end. */
static inline const wispi_event *next_of_kind(event_reader *reader, uint32_t kind)
{
    const wispi_event *event;
    filter_result seen;
    while ((event = next_event(&reader->cursor, &seen)) && event->time <= reader->until) {
        number_span(event, &reader->last_id);
        if (event->kind == kind && seen.shown &&
            !(kind == WISPI_END && event->span->flags & WISPI_SPAN_MADE_UP))
            return seen.shown;
    }
    return NULL;
}

static inline bool is_plain(const wispi_trace *trace, uint32_t site, wispi_bytes values)
{
    return values.at == values.end && !(wispi_site_at(trace, site)->flags & WISPI_SITE_FORMAT);
}

static cell label_of(event_reader *reader, uint32_t site, wispi_bytes values)
{
    wispi_builder scratch = wispi_build(reader->text, sizeof reader->text);
    return TEXT_CELL(wispi_label(reader->trace, site, values, &scratch));
}

static cell name_of(event_reader *reader, uint32_t site, wispi_bytes values)
{
    wispi_builder scratch = wispi_build(reader->name, sizeof reader->name);
    return TEXT_CELL(span_name(reader->trace, site, values, &scratch));
}

static cell id_of(const wispi_span *span)
{
    return known_cell(span ? span->tag : 0);
}

static cell take_value(event_reader *reader, wispi_bytes *values)
{
    wispi_value value = wispi_take_value(values);
    if (value.type <= WISPI_TEXT)
        return VALUE_CELL(value);
    wispi_builder text = wispi_build(reader->text, sizeof reader->text);
    wispi_render_value(&text, value);
    return TEXT_CELL(wispi_built(&text));
}

enum {
    SPAN_ID,
    SPAN_PARENT_ID,
    SPAN_DEPTH,
    SPAN_NAME,
    SPAN_TEXT,
    SPAN_CATEGORY,
    SPAN_THREAD_ID,
    SPAN_THREAD,
    SPAN_START,
    SPAN_END,
    SPAN_DURATION,
    SPAN_SELF,
    SPAN_IS_WAIT,
    SPAN_REMARK,
    SPAN_FILE,
    SPAN_LINE
};

static inline wispi_bytes values_at_begin(const wispi_event *end)
{
    return end->values.at == end->values.end ? end->values : wispi_begin_values(end->values);
}

/* A cell that is returned goes by way of the stack, which stalls the processor. */
WISPI_INLINE void fill_span_cell(event_reader *reader, const wispi_event *end, int index, cell *out)
{
    const wispi_trace *trace = reader->trace;
    const wispi_site_info *site = wispi_site_at(trace, end->site);
    const wispi_span *span = end->span;
    int64_t start = WISPI_MAX(span->start, reader->filter->range.from);
    switch (index) {
    case SPAN_ID:
        *out = id_of(span);
        break;
    case SPAN_PARENT_ID:
        *out = id_of(wispi_parent_of(end->span));
        break;
    case SPAN_DEPTH:
        *out = NUMBER_CELL(span->level - 1);
        break;
    case SPAN_NAME:
        if (is_plain(trace, end->site, end->values))
            *out = TEXT_CELL(wispi_trace_string(trace, site->name));
        else
            *out = name_of(reader, end->site, values_at_begin(end));
        break;
    case SPAN_TEXT:
        if (is_plain(trace, end->site, end->values))
            *out = TEXT_CELL(wispi_trace_string(trace, site->name));
        else
            *out = label_of(reader, end->site, values_at_begin(end));
        break;
    case SPAN_CATEGORY:
        *out = trace_string_cell(trace, site->category);
        break;
    case SPAN_THREAD_ID:
        *out = NUMBER_CELL((uint64_t)end->track + 1);
        break;
    case SPAN_THREAD:
        *out = trace_string_cell(trace, wispi_track_at(trace, end->track)->name);
        break;
    case SPAN_START:
        *out = TIME_CELL(start);
        break;
    case SPAN_END:
        *out = TIME_CELL(end->time);
        break;
    case SPAN_DURATION:
        *out = DURATION_CELL(end->time - start);
        break;
    case SPAN_SELF:
        *out = DURATION_CELL(self_time(end->time - start, span->children));
        break;
    case SPAN_IS_WAIT:
        *out = NUMBER_CELL((span->flags & WISPI_SPAN_WAIT) != 0);
        break;
    case SPAN_REMARK:
        *out =
            *wispi_span_remark(span->flags) ? WORDS_CELL(wispi_span_remark(span->flags)) : NO_CELL;
        break;
    case SPAN_FILE:
        *out = trace_string_cell(trace, site->file);
        break;
    default:
        *out = known_cell(site->line);
        break;
    }
}

/* Fills only the columns that are used, since spans come by the million. */
static bool next_span(void *state, cell *row)
{
    event_reader *reader = state;
    const wispi_event *end = next_of_kind(reader, WISPI_END);
    if (end && reader->columns == (2u << SPAN_LINE) - 1) {
#pragma GCC unroll 16
        for (int index = 0; index <= SPAN_LINE; index++)
            fill_span_cell(reader, end, index, row + index);
        return true;
    }
    for (uint32_t left = end ? reader->columns : 0; left; left &= left - 1)
        fill_span_cell(reader, end, __builtin_ctz(left), row + __builtin_ctz(left));
    return end;
}

static bool next_detail(void *state, cell *row)
{
    event_reader *reader = state;
    wispi_detail detail;
    for (;;) {
        while (reader->details.at != reader->details.end &&
               wispi_take_detail(&reader->details, &detail)) {
            if (detail.kind != reader->kind)
                continue;
            row[0] = NUMBER_CELL(reader->span_id);
            row[1] = trace_string_cell(reader->trace, detail.key);
            row[2] = take_value(reader, &detail.values);
            return true;
        }
        const wispi_event *end = next_of_kind(reader, WISPI_END);
        if (!end)
            return false;
        reader->span_id = end->span->tag;
        reader->details = end->values;
    }
}

/* A note has the first five of a mark's columns. */
static bool next_note_or_mark(void *state, cell *row)
{
    event_reader *reader = state;
    const wispi_trace *trace = reader->trace;
    const wispi_event *event = next_of_kind(reader, reader->kind);
    if (!event)
        return false;
    const wispi_site_info *site = wispi_site_at(trace, event->site);
    cell label = label_of(reader, event->site, event->values);
    FILL_ROW(row, TIME_CELL(event->time), id_of(event->span), TRACK_CELLS(trace, event->track),
             label, name_of(reader, event->site, event->values),
             trace_string_cell(trace, site->category), PLACE_CELLS(trace, site));
    return true;
}

static bool next_counter(void *state, cell *row)
{
    event_reader *reader = state;
    const wispi_trace *trace = reader->trace;
    const wispi_event *event = next_of_kind(reader, WISPI_COUNTER);
    if (!event)
        return false;
    wispi_bytes values = event->values;
    cell value = take_value(reader, &values);
    FILL_ROW(row, TIME_CELL(event->time),
             trace_string_cell(trace, wispi_site_at(trace, event->site)->name), value,
             TRACK_CELLS(trace, event->track));
    return true;
}

/* Only the time and the thread choose frames. */
static bool next_frame(void *state, cell *row)
{
    event_reader *reader = state;
    const wispi_trace *trace = reader->trace;
    wispi_range range = reader->filter->range;
    const wispi_event *event;
    filter_result seen;
    while ((event = next_event(&reader->cursor, &seen)) &&
           event->time <= WISPI_MIN(range.to, reader->until)) {
        if (event->kind != WISPI_FRAME_END || wispi_track_at(trace, event->track)->hidden)
            continue;
        frame ended = read_frame(trace, event);
        if (!is_frame_within(&ended, range))
            continue;
        FILL_ROW(row, trace_string_cell(trace, ended.set), NUMBER_CELL(ended.index),
                 TIME_CELL(ended.start), TIME_CELL(ended.end),
                 DURATION_CELL(frame_duration(&ended)), TRACK_CELLS(trace, ended.track));
        return true;
    }
    return false;
}

#define READ_BY(function)                                                                          \
    .reader_size = sizeof(event_reader), .open = open_events, .next = (function),                  \
    .close = close_events

const sql_table spans_table = {.name = "spans",
                               .meaning = "a span",
                               .columns = {[SPAN_ID] = INTEGER_COLUMN("id"),
                                           [SPAN_PARENT_ID] = INTEGER_COLUMN("parent_id"),
                                           [SPAN_DEPTH] = INTEGER_COLUMN("depth"),
                                           [SPAN_NAME] = TEXT_COLUMN("name"),
                                           [SPAN_TEXT] = TEXT_COLUMN("text"),
                                           [SPAN_CATEGORY] = TEXT_COLUMN("category"),
                                           [SPAN_THREAD_ID] = INTEGER_COLUMN("thread_id"),
                                           [SPAN_THREAD] = TEXT_COLUMN("thread"),
                                           [SPAN_START] = INTEGER_COLUMN("start_ns"),
                                           [SPAN_END] = INTEGER_COLUMN("end_ns"),
                                           [SPAN_DURATION] = INTEGER_COLUMN("duration_ns"),
                                           [SPAN_SELF] = INTEGER_COLUMN("self_ns"),
                                           [SPAN_IS_WAIT] = INTEGER_COLUMN("is_wait"),
                                           [SPAN_REMARK] = TEXT_COLUMN("remark"),
                                           [SPAN_FILE] = TEXT_COLUMN("file"),
                                           [SPAN_LINE] = INTEGER_COLUMN("line")},
                               .rising = "end_ns",
                               READ_BY(next_span)};

const sql_table args_table = {
    .name = "args",
    .meaning = "a span's argument",
    .columns = {INTEGER_COLUMN("span_id"), TEXT_COLUMN("key"), ANY_COLUMN("value")},
    .kind = WISPI_ARG,
    .needed_kinds = KIND_BIT(WISPI_ARG) | KIND_BIT(WISPI_ASYNC_ARG),
    READ_BY(next_detail)};

const sql_table work_table = {
    .name = "work",
    .meaning = "a span's work in one unit",
    .columns = {INTEGER_COLUMN("span_id"), TEXT_COLUMN("unit"), ANY_COLUMN("amount")},
    .kind = WISPI_WORK,
    .needed_kinds = KIND_BIT(WISPI_WORK),
    READ_BY(next_detail)};

const sql_table notes_table = {.name = "notes",
                               .meaning = "a note",
                               .columns = {INTEGER_COLUMN("time_ns"), INTEGER_COLUMN("span_id"),
                                           TRACK_COLUMNS, TEXT_COLUMN("text")},
                               .rising = "time_ns",
                               .kind = WISPI_NOTE,
                               .needed_kinds = KIND_BIT(WISPI_NOTE),
                               READ_BY(next_note_or_mark)};

const sql_table marks_table = {.name = "marks",
                               .meaning = "a mark",
                               .columns = {INTEGER_COLUMN("time_ns"), INTEGER_COLUMN("span_id"),
                                           TRACK_COLUMNS, TEXT_COLUMN("text"), TEXT_COLUMN("name"),
                                           TEXT_COLUMN("category"), PLACE_COLUMNS},
                               .rising = "time_ns",
                               .kind = WISPI_MARK,
                               .needed_kinds = KIND_BIT(WISPI_MARK),
                               READ_BY(next_note_or_mark)};

const sql_table counters_table = {
    .name = "counters",
    .meaning = "a counter's new value",
    .columns = {INTEGER_COLUMN("time_ns"), TEXT_COLUMN("name"), ANY_COLUMN("value"), TRACK_COLUMNS},
    .rising = "time_ns",
    .needed_kinds = KIND_BIT(WISPI_COUNTER),
    READ_BY(next_counter)};

const sql_table frames_table = {.name = "frames",
                                .meaning = "a finished frame",
                                .columns = {TEXT_COLUMN("name"), INTEGER_COLUMN("number"),
                                            INTEGER_COLUMN("start_ns"), INTEGER_COLUMN("end_ns"),
                                            INTEGER_COLUMN("duration_ns"), TRACK_COLUMNS},
                                .rising = "end_ns",
                                .needed_kinds = KIND_BIT(WISPI_FRAME_END),
                                READ_BY(next_frame)};
