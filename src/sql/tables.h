/* The tables of `wisp sql`, as readers that give one row at a time. They know nothing of SQLite:
 * their columns and cells are those that table/ prints. */
#ifndef SQL_TABLES_H
#define SQL_TABLES_H

#include "query/filter.h"
#include "query/kinds.h"
#include "table/table.h"

enum { MAX_TABLE_COLUMNS = 20 };

/* What a query needs of a table. A reader may give more. */
typedef struct row_request {
    const trace_filter *filter;
    uint32_t columns; /* A bit for each one that is used. */
    int64_t until;    /* No row is needed whose rising column is greater. */
    bool is_by_file;  /* Only for flows: ids are as if each file had been opened alone. */
} row_request;

typedef struct sql_table {
    const char *name, *meaning;
    column columns[MAX_TABLE_COLUMNS]; /* Up to the first without a key. */
    const char *rising;                /* A column that never falls, or NULL. */
    uint32_t kind;                     /* For a reader that serves several tables. */
    /* If set, a trace that has no event of these kinds has no row. */
    uint64_t needed_kinds;

    /* A reader begins as zeros, and does not move. */
    size_t reader_size;
    void (*open)(void *reader, const struct sql_table *table, const row_request *request);
    /* Returns false at the end. The row's texts last until the next call. */
    bool (*next)(void *reader, cell *row);
    void (*close)(void *reader);
} sql_table;

extern const sql_table spans_table, args_table, work_table, notes_table, marks_table,
    counters_table, frames_table, switches_table, flows_table, samples_table, allocations_table,
    stacks_table, threads_table;

enum { TABLE_COUNT = 13 };
extern const sql_table *const all_tables[TABLE_COUNT];

/* For a reader of flows by file: it next gives the arrows that end in this one, and can tell in
 * which the last began. */
void choose_flows_into(void *reader, size_t file);
size_t file_of_last_flow(const void *reader);

static inline size_t count_columns(const sql_table *table)
{
    size_t count = 0;
    while (table->columns[count].key)
        count++;
    return count;
}

/* Returns a reader for the table's `next`, or NULL if the table is known to be empty. */
void *open_rows(const sql_table *table, const row_request *request);
void close_rows(const sql_table *table, void *reader);

/* ---- Columns and cells ---- */

#define TYPED_COLUMN(name, its_type)                                                               \
    {                                                                                              \
        .key = (name), .title = (name), .type = (its_type)                                         \
    }
#define INTEGER_COLUMN(name) TYPED_COLUMN(name, COLUMN_INTEGER)
#define TEXT_COLUMN(name) TYPED_COLUMN(name, COLUMN_TEXT)
#define ANY_COLUMN(name) TYPED_COLUMN(name, COLUMN_ANY)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a list. */
#define FILL_ROW(row, ...) memcpy(row, (cell[]){__VA_ARGS__}, sizeof((cell[]){__VA_ARGS__}))

#define NUMBER_CELL(number) VALUE_CELL(wispi_uint(number))

/* These two give an empty cell for zero. */
static inline cell trace_string_cell(const wispi_trace *trace, uint32_t string)
{
    return (cell){.type = string ? CELL_TEXT : CELL_EMPTY,
                  .text = wispi_trace_string(trace, string)};
}

static inline cell known_cell(uint64_t number)
{
    return (cell){.type = number ? CELL_VALUE : CELL_EMPTY, .value = wispi_uint(number)};
}

#define TRACK_COLUMNS INTEGER_COLUMN("thread_id"), TEXT_COLUMN("thread")
#define TRACK_CELLS(trace, track)                                                                  \
    NUMBER_CELL((uint64_t)(track) + 1), trace_string_cell(trace, wispi_track_at(trace, track)->name)

#define PLACE_COLUMNS TEXT_COLUMN("file"), INTEGER_COLUMN("line")
#define PLACE_CELLS(trace, site) trace_string_cell(trace, (site)->file), known_cell((site)->line)

/* Gives a cell as SQL has it: WISPI_NOTHING, WISPI_INT, WISPI_FLOAT or WISPI_TEXT. SQL has no
 * unsigned integers, so the largest become approximate. */
static inline wispi_value sql_value(const cell *given)
{
    if (given->type == CELL_EMPTY)
        return wispi_number(WISPI_NOTHING, 0);
    if (given->type == CELL_TEXT)
        return (wispi_value){WISPI_TEXT, (uint32_t)given->text.size,
                             .as.text = given->text.size ? given->text.bytes : ""};
    wispi_value value = given->type == CELL_VALUE ? given->value : wispi_uint(given->number);
    if (value.type != WISPI_UINT)
        return value;
    return value.as.bits <= INT64_MAX ? wispi_int((int64_t)value.as.bits)
                                      : wispi_float((double)value.as.bits);
}

/* Tells whether a text is one of the trace's own strings, which last and need no copy. */
static inline bool is_in_trace(const wispi_trace *trace, const char *text)
{
    return (uintptr_t)text - (uintptr_t)trace->strings.bytes.items < trace->strings.bytes.count;
}

/* Makes a span's tag its id, or its parent's if the reader made it up. Call it for every event,
 * hidden or not, so that ids do not depend on the filter. */
static inline void number_span(const wispi_event *event, uint64_t *last_id)
{
    if (event->kind != WISPI_BEGIN)
        return;
    const wispi_span *parent = wispi_parent_of(event->span);
    event->span->tag = !(event->span->flags & WISPI_SPAN_MADE_UP) ? ++*last_id
                       : parent                                   ? parent->tag
                                                                  : 0;
}

#endif
