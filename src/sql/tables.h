/* The tables of `wisp sql`, as readers that give one row at a time. They know nothing of SQLite. */
#ifndef SQL_TABLES_H
#define SQL_TABLES_H

#include "query/filter.h"

enum { MAX_TABLE_COLUMNS = 20 };

typedef struct sql_column {
    const char *name, *type; /* The type is "" if it varies. */
} sql_column;

#define INTEGER_COLUMN(name)                                                                       \
    {                                                                                              \
        name, "INTEGER"                                                                            \
    }
#define TEXT_COLUMN(name)                                                                          \
    {                                                                                              \
        name, "TEXT"                                                                               \
    }

typedef struct sql_table {
    const char *name, *meaning;
    sql_column columns[MAX_TABLE_COLUMNS]; /* Up to the first without a name. */
    const char *rising;                    /* A column that never falls, or NULL. */
    uint32_t kind;                         /* For a reader that serves several tables. */

    /* A reader begins as zeros, and does not move. */
    size_t reader_size;
    void (*open)(void *reader, const struct sql_table *table, const trace_filter *filter);
    /* False at the end. The row's texts last until the next call. */
    bool (*next)(void *reader, wispi_value *row);
    void (*close)(void *reader);
} sql_table;

extern const sql_table spans_table, args_table, work_table, notes_table, marks_table,
    counters_table, frames_table, switches_table, flows_table, samples_table, allocations_table,
    stacks_table, threads_table;

static inline size_t count_columns(const sql_table *table)
{
    size_t count = 0;
    while (table->columns[count].name)
        count++;
    return count;
}

/* ---- Values ---- */

#define NO_VALUE ((wispi_value){.type = WISPI_NOTHING})

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a list. */
#define FILL_ROW(row, ...)                                                                         \
    memcpy(row, (wispi_value[]){__VA_ARGS__}, sizeof((wispi_value[]){__VA_ARGS__}))

static inline wispi_value text_value(wispi_string text)
{
    return (wispi_value){WISPI_TEXT, (uint32_t)text.size, .as.text = text.size ? text.bytes : ""};
}

/* These two give NULL for zero. */
static inline wispi_value string_value(const wispi_trace *trace, uint32_t string)
{
    return string ? text_value(wispi_trace_string(trace, string)) : NO_VALUE;
}

static inline wispi_value known_value(uint64_t number)
{
    return number ? wispi_uint(number) : NO_VALUE;
}

#define TRACK_COLUMNS INTEGER_COLUMN("thread_id"), TEXT_COLUMN("thread")
#define TRACK_VALUES(trace, track)                                                                 \
    wispi_uint((uint64_t)(track) + 1), string_value(trace, wispi_track_at(trace, track)->name)

#define PLACE_COLUMNS TEXT_COLUMN("file"), INTEGER_COLUMN("line")
#define PLACE_VALUES(trace, site) string_value(trace, (site)->file), known_value((site)->line)

/* Call it for every event, hidden or not, so that ids do not depend on the filter. A span's tag
 * becomes its id. One that the reader made up takes its parent's. */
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
