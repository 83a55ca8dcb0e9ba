/* The tables whose rows each come from one event. */
#include "query/cursor.h"
#include "query/schedule.h"
#include "reader/index/render.h"
#include "sql/tables.h"

typedef struct event_reader {
    event_cursor cursor;
    const trace_filter *filter;
    const wispi_trace *trace;
    uint32_t kind;
    uint64_t last_id, span_id;
    wispi_bytes details; /* What is left of that span's. */
    char text[WISPI_MAX_RENDERED];
} event_reader;

static void open_events(void *state, const sql_table *table, const trace_filter *filter)
{
    event_reader *reader = state;
    reader->filter = filter;
    reader->trace = filter->trace;
    reader->kind = table->kind;
    open_cursor(&reader->cursor, filter, NULL, true);
}

static void close_events(void *state)
{
    close_cursor(&((event_reader *)state)->cursor);
}

/* The cursor's walks take in all time, so a parent was given the whole of each child. */
static void clip_child(wispi_range range, const wispi_event *end)
{
    wispi_span *parent = wispi_parent_of(end->span);
    int64_t start = end->span->start;
    if (parent)
        parent->children -= end->time - start - wispi_within(range, start, end->time);
}

/* As the filter shows it, or NULL at the end. */
static const wispi_event *next_of_kind(event_reader *reader, uint32_t kind)
{
    const wispi_event *event;
    filter_result seen;
    while ((event = next_event(&reader->cursor, &seen))) {
        number_span(event, &reader->last_id);
        if (event->kind == WISPI_END && reader->cursor.is_filtering)
            clip_child(reader->filter->range, event);
        if (event->kind == kind && seen.shown &&
            !(kind == WISPI_END && event->span->flags & WISPI_SPAN_MADE_UP))
            return seen.shown;
    }
    return NULL;
}

/* For what no span's or mark's filter is about: only the time and the thread choose it. */
static const wispi_event *next_in_range(event_reader *reader, uint32_t kind, uint32_t other_kind)
{
    wispi_range range = reader->filter->range;
    const wispi_event *event;
    filter_result seen;
    while ((event = next_event(&reader->cursor, &seen)) && event->time <= range.to)
        if ((event->kind == kind || event->kind == other_kind) && event->time >= range.from &&
            !wispi_track_at(reader->trace, event->track)->hidden)
            return event;
    return NULL;
}

static wispi_value label_of(event_reader *reader, uint32_t site, wispi_bytes values)
{
    wispi_builder scratch = wispi_build(reader->text, sizeof reader->text);
    return text_value(wispi_label(reader->trace, site, values, &scratch));
}

/* As `wisp report` groups them. */
static wispi_value name_of(const wispi_trace *trace, const wispi_site_info *site, wispi_value label)
{
    return site->flags & WISPI_SITE_BY_TEXT ? label
                                            : text_value(wispi_trace_string(trace, site->name));
}

static wispi_value id_of(const wispi_span *span)
{
    return known_value(span ? span->tag : 0);
}

static wispi_value take_value(event_reader *reader, wispi_bytes *values)
{
    wispi_value value = wispi_take_value(values);
    if (value.type <= WISPI_TEXT)
        return value;
    wispi_builder text = wispi_build(reader->text, sizeof reader->text);
    wispi_render_value(&text, value);
    return text_value(wispi_built(&text));
}

static bool next_span(void *state, wispi_value *row)
{
    event_reader *reader = state;
    const wispi_trace *trace = reader->trace;
    const wispi_event *end = next_of_kind(reader, WISPI_END);
    if (!end)
        return false;
    const wispi_site_info *site = wispi_site_at(trace, end->site);
    const char *remark = wispi_span_remark(end->span->flags);
    wispi_value label = label_of(reader, end->site, wispi_begin_values(end->values));
    int64_t start = WISPI_MAX(end->span->start, reader->filter->range.from);
    int64_t duration = end->time - start;
    FILL_ROW(row, id_of(end->span), id_of(wispi_parent_of(end->span)),
             wispi_uint(end->span->level - 1), name_of(trace, site, label), label,
             string_value(trace, site->category), TRACK_VALUES(trace, end->track), wispi_int(start),
             wispi_int(end->time), wispi_int(duration),
             wispi_int(WISPI_MAX(duration - end->span->children, 0)),
             wispi_uint((end->span->flags & WISPI_SPAN_WAIT) != 0),
             *remark ? text_value(wispi_c_string(remark)) : NO_VALUE, PLACE_VALUES(trace, site));
    return true;
}

static bool next_detail(void *state, wispi_value *row)
{
    event_reader *reader = state;
    wispi_detail detail;
    for (;;) {
        while (reader->details.at != reader->details.end &&
               wispi_take_detail(&reader->details, &detail)) {
            if (detail.kind != reader->kind)
                continue;
            row[0] = wispi_uint(reader->span_id);
            row[1] = string_value(reader->trace, detail.key);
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
static bool next_note_or_mark(void *state, wispi_value *row)
{
    event_reader *reader = state;
    const wispi_trace *trace = reader->trace;
    const wispi_event *event = next_of_kind(reader, reader->kind);
    if (!event)
        return false;
    const wispi_site_info *site = wispi_site_at(trace, event->site);
    wispi_value label = label_of(reader, event->site, event->values);
    FILL_ROW(row, wispi_int(event->time), id_of(event->span), TRACK_VALUES(trace, event->track),
             label, name_of(trace, site, label), string_value(trace, site->category),
             PLACE_VALUES(trace, site));
    return true;
}

static bool next_counter(void *state, wispi_value *row)
{
    event_reader *reader = state;
    const wispi_trace *trace = reader->trace;
    const wispi_event *event = next_of_kind(reader, WISPI_COUNTER);
    if (!event)
        return false;
    wispi_bytes values = event->values;
    wispi_value value = take_value(reader, &values);
    FILL_ROW(row, wispi_int(event->time),
             string_value(trace, wispi_site_at(trace, event->site)->name), value,
             TRACK_VALUES(trace, event->track));
    return true;
}

static bool next_frame(void *state, wispi_value *row)
{
    event_reader *reader = state;
    const wispi_trace *trace = reader->trace;
    const wispi_event *end;
    do
        end = next_in_range(reader, WISPI_FRAME_END, WISPI_FRAME_END);
    while (end && end->time - end->duration < reader->filter->range.from);
    if (!end)
        return false;
    wispi_bytes values = end->values;
    uint64_t number = wispi_take_integer(&values);
    FILL_ROW(row, string_value(trace, wispi_site_at(trace, end->site)->name), wispi_uint(number),
             wispi_int(end->time - end->duration), wispi_int(end->time), wispi_int(end->duration),
             TRACK_VALUES(trace, end->track));
    return true;
}

static bool next_switch(void *state, wispi_value *row)
{
    event_reader *reader = state;
    const wispi_event *event = next_in_range(reader, WISPI_ON_CORE, WISPI_OFF_CORE);
    if (!event)
        return false;
    core_switch change = read_switch(event);
    const char *next_state = event->kind == WISPI_ON_CORE     ? "running"
                             : change.why == WISPI_PREEMPTED  ? "preempted"
                             : change.why == WISPI_TASK_ENDED ? "ended"
                                                              : "blocked";
    FILL_ROW(row, wispi_int(event->time), TRACK_VALUES(reader->trace, event->track),
             wispi_uint(change.core), text_value(wispi_c_string(next_state)));
    return true;
}

#define READ_BY(function)                                                                          \
    .reader_size = sizeof(event_reader), .open = open_events, .next = (function),                  \
    .close = close_events

const sql_table spans_table = {
    .name = "spans",
    .meaning = "a span",
    .columns = {INTEGER_COLUMN("id"), INTEGER_COLUMN("parent_id"), INTEGER_COLUMN("depth"),
                TEXT_COLUMN("name"), TEXT_COLUMN("text"), TEXT_COLUMN("category"), TRACK_COLUMNS,
                INTEGER_COLUMN("start_ns"), INTEGER_COLUMN("end_ns"), INTEGER_COLUMN("duration_ns"),
                INTEGER_COLUMN("self_ns"), INTEGER_COLUMN("is_wait"), TEXT_COLUMN("remark"),
                PLACE_COLUMNS},
    .rising = "end_ns",
    READ_BY(next_span)};

const sql_table args_table = {
    .name = "args",
    .meaning = "a span's argument",
    .columns = {INTEGER_COLUMN("span_id"), TEXT_COLUMN("key"), {"value", ""}},
    .kind = WISPI_ARG,
    READ_BY(next_detail)};

const sql_table work_table = {
    .name = "work",
    .meaning = "a span's work in one unit",
    .columns = {INTEGER_COLUMN("span_id"), TEXT_COLUMN("unit"), {"amount", ""}},
    .kind = WISPI_WORK,
    READ_BY(next_detail)};

const sql_table notes_table = {.name = "notes",
                               .meaning = "a note",
                               .columns = {INTEGER_COLUMN("time_ns"), INTEGER_COLUMN("span_id"),
                                           TRACK_COLUMNS, TEXT_COLUMN("text")},
                               .rising = "time_ns",
                               .kind = WISPI_NOTE,
                               READ_BY(next_note_or_mark)};

const sql_table marks_table = {.name = "marks",
                               .meaning = "a mark",
                               .columns = {INTEGER_COLUMN("time_ns"), INTEGER_COLUMN("span_id"),
                                           TRACK_COLUMNS, TEXT_COLUMN("text"), TEXT_COLUMN("name"),
                                           TEXT_COLUMN("category"), PLACE_COLUMNS},
                               .rising = "time_ns",
                               .kind = WISPI_MARK,
                               READ_BY(next_note_or_mark)};

const sql_table counters_table = {
    .name = "counters",
    .meaning = "a counter's new value",
    .columns = {INTEGER_COLUMN("time_ns"), TEXT_COLUMN("name"), {"value", ""}, TRACK_COLUMNS},
    .rising = "time_ns",
    READ_BY(next_counter)};

const sql_table frames_table = {.name = "frames",
                                .meaning = "a finished frame",
                                .columns = {TEXT_COLUMN("name"), INTEGER_COLUMN("number"),
                                            INTEGER_COLUMN("start_ns"), INTEGER_COLUMN("end_ns"),
                                            INTEGER_COLUMN("duration_ns"), TRACK_COLUMNS},
                                .rising = "end_ns",
                                READ_BY(next_frame)};

const sql_table switches_table = {.name = "switches",
                                  .meaning = "a thread taking or leaving a core",
                                  .columns = {INTEGER_COLUMN("time_ns"), TRACK_COLUMNS,
                                              INTEGER_COLUMN("core"), TEXT_COLUMN("state")},
                                  .rising = "time_ns",
                                  READ_BY(next_switch)};
