/* Each place in a query that names a table streams it from the trace the first time. If it comes
 * back for more, as the inner side of a join does, it searches an indexed copy. */
#include "base/memory.h"

#if HAVE_SQLITE

#include "sql/plan.h"

#include <stdlib.h>

typedef struct virtual_table {
    sqlite3_vtab base;
    trace_table *source;
} virtual_table;

typedef struct offered_plan {
    search_plan plan;
    bool was_used;
} offered_plan;

typedef struct table_cursor {
    sqlite3_vtab_cursor base;
    trace_table *source;
    bool is_done;

    sqlite3_stmt *search;
    int search_plan;

    bool is_streaming;
    void *reader;         /* NULL if the table is empty. */
    row_grouper *grouper; /* If set, it has taken all of the reader's rows. */
    cell row[MAX_TABLE_COLUMNS];
    uint64_t rowid; /* As in the copy. */
    search_plan plan;
    wispi_value wanted[MAX_TESTS]; /* Only integers and texts. The texts are owned. */
    bool ends_stream[MAX_TESTS];
} table_cursor;

static int connect_table(sqlite3 *database, void *source, int count, const char *const *arguments,
                         sqlite3_vtab **result, char **error)
{
    (void)count, (void)arguments, (void)error;
    char *declaration = declare_table(((trace_table *)source)->table);
    int status = sqlite3_declare_vtab(database, declaration);
    sqlite3_free(declaration);
    if (status != SQLITE_OK)
        return status;
    virtual_table *table = allocate(1, sizeof *table);
    table->source = source;
    *result = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int choose_plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    trace_table *source = ((virtual_table *)table)->source;
    WISPI_PUSH(offered_plan, source->plans)->plan = plan_search(source->table, info);
    info->idxNum = (int)source->plans.count;
    return SQLITE_OK;
}

static int open_table(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    table_cursor *cursor = allocate(1, sizeof *cursor);
    cursor->source = ((virtual_table *)table)->source;
    *result = &cursor->base;
    return SQLITE_OK;
}

static void stop_stream(table_cursor *cursor)
{
    if (!cursor->is_streaming)
        return;
    close_rows(cursor->source->table, cursor->reader);
    close_grouper(cursor->grouper);
    for (size_t i = 0; i < cursor->plan.count; i++)
        if (cursor->wanted[i].type == WISPI_TEXT)
            free_string(wispi_string_of(cursor->wanted[i].as.text, 0));
    cursor->grouper = NULL;
    cursor->is_streaming = false;
}

static int close_table(sqlite3_vtab_cursor *base)
{
    table_cursor *cursor = (table_cursor *)base;
    stop_stream(cursor);
    sqlite3_finalize(cursor->search);
    free(cursor);
    return SQLITE_OK;
}

/* Skips what is plainly not wanted, and stops once a rising column is past its bound. */
static bool may_match(table_cursor *cursor)
{
    bool matches = true;
    for (size_t i = 0; i < cursor->plan.count; i++) {
        wispi_value found = sql_value(cursor->row + cursor->plan.tests[i].column),
                    wanted = cursor->wanted[i];
        bool must_equal = is_equality(cursor->plan.tests[i].relation);
        if (wanted.type == WISPI_TEXT && found.type == WISPI_TEXT && must_equal) {
            matches &= wispi_same(wispi_string_of(found.as.text, found.size),
                                  wispi_string_of(wanted.as.text, wanted.size));
        } else if (wanted.type == WISPI_INT && found.type == WISPI_INT) {
            int order = COMPARE((int64_t)found.as.bits, (int64_t)wanted.as.bits);
            matches &= must_equal                                       ? !order
                       : is_upper_bound(cursor->plan.tests[i].relation) ? order <= 0
                                                                        : order >= 0;
            cursor->is_done |= cursor->ends_stream[i] && order > 0;
        }
    }
    return matches;
}

static bool read_row(table_cursor *cursor)
{
    do {
        cursor->rowid++;
        cursor->is_done =
            !cursor->reader || !cursor->source->table->next(cursor->reader, cursor->row);
    } while (!cursor->is_done && !may_match(cursor) && !cursor->is_done);
    return !cursor->is_done;
}

/* A reader that has failed ends early, which must not pass for the end of the table. */
static int next_row(sqlite3_vtab_cursor *base)
{
    table_cursor *cursor = (table_cursor *)base;
    if (cursor->grouper) {
        cursor->is_done = !next_grouped_row(cursor->grouper, &cursor->rowid, cursor->row);
    } else if (cursor->is_streaming) {
        read_row(cursor);
    } else {
        int code = sqlite3_step(cursor->search);
        cursor->is_done = code != SQLITE_ROW;
        return code == SQLITE_ROW || code == SQLITE_DONE ? SQLITE_OK : code;
    }
    return cursor->is_done && should_stop(cursor->source->status) ? SQLITE_ABORT : SQLITE_OK;
}

static wispi_value keep_value(sqlite3_value *value)
{
    if (sqlite3_value_type(value) == SQLITE_INTEGER)
        return wispi_int(sqlite3_value_int64(value));
    if (sqlite3_value_type(value) != SQLITE_TEXT)
        return sql_value(&NO_CELL);
    const char *text = (const char *)sqlite3_value_text(value);
    wispi_string copy = copy_string(wispi_string_of(text, (size_t)sqlite3_value_bytes(value)));
    return (wispi_value){WISPI_TEXT, (uint32_t)copy.size, .as.text = copy.bytes};
}

static void start_stream(table_cursor *cursor, const search_plan *plan, sqlite3_value **values)
{
    const sql_table *table = cursor->source->table;
    row_request request = {cursor->source->filter, plan->columns, INT64_MAX, false};
    cursor->plan = *plan;
    for (size_t i = 0; i < plan->count; i++) {
        struct planned_test test = plan->tests[i];
        cursor->wanted[i] = keep_value(values[i]);
        cursor->ends_stream[i] = table->rising &&
                                 !strcmp(table->rising, table->columns[test.column].key) &&
                                 (is_equality(test.relation) || is_upper_bound(test.relation));
        if (cursor->ends_stream[i] && cursor->wanted[i].type == WISPI_INT)
            request.until = WISPI_MIN(request.until, (int64_t)cursor->wanted[i].as.bits);
    }
    cursor->rowid = 0;
    cursor->is_streaming = true;
    cursor->reader = open_rows(table, &request);
}

static bool group_rows(table_cursor *cursor)
{
    const trace_table *source = cursor->source;
    cursor->grouper = open_grouper(source->filter->trace, &cursor->plan.order, cursor->plan.columns,
                                   source->status);
    while (read_row(cursor) && add_to_group(cursor->grouper, cursor->rowid, cursor->row))
        continue;
    return !should_stop(source->status);
}

static int start_search(sqlite3_vtab_cursor *base, int number, const char *text, int count,
                        sqlite3_value **values)
{
    table_cursor *cursor = (table_cursor *)base;
    offered_plan *offered = WISPI_AT(offered_plan, cursor->source->plans, number - 1);
    (void)text;
    stop_stream(cursor);
    if (!offered->was_used) {
        offered->was_used = true;
        start_stream(cursor, &offered->plan, values);
        return cursor->plan.order.count && !group_rows(cursor) ? SQLITE_ABORT : next_row(base);
    }
    if (cursor->search_plan != number) {
        sqlite3_finalize(cursor->search);
        cursor->search = prepare_search(cursor->source, &offered->plan);
        cursor->search_plan = number;
    }
    if (!cursor->search)
        return SQLITE_ABORT;
    sqlite3_reset(cursor->search);
    for (int i = 0; i < count; i++)
        if (sqlite3_bind_value(cursor->search, i + 1, values[i]) != SQLITE_OK)
            return SQLITE_NOMEM;
    return next_row(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return ((table_cursor *)base)->is_done;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int index)
{
    const table_cursor *cursor = (table_cursor *)base;
    if (!cursor->is_streaming) {
        sqlite3_result_value(result, sqlite3_column_value(cursor->search, index + 1));
        return SQLITE_OK;
    }
    wispi_value value = sql_value(cursor->row + index);
    if (value.type == WISPI_INT) {
        sqlite3_result_int64(result, (sqlite3_int64)value.as.bits);
    } else if (value.type == WISPI_FLOAT) {
        sqlite3_result_double(result, wispi_to_double(value));
    } else if (value.type == WISPI_TEXT) {
        bool lasts = is_in_trace(cursor->source->filter->trace, value.as.text);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        sqlite3_result_text(result, value.as.text, (int)value.size,
                            lasts ? SQLITE_STATIC : SQLITE_TRANSIENT);
    }
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const table_cursor *cursor = (table_cursor *)base;
    *rowid = cursor->is_streaming ? (sqlite3_int64)cursor->rowid
                                  : sqlite3_column_int64(cursor->search, 0);
    return SQLITE_OK;
}

int offer_table(sqlite3 *database, trace_table *source)
{
    /* With no xCreate, the table exists under the module's name. */
    static const sqlite3_module module = {.xConnect = connect_table,
                                          .xBestIndex = choose_plan,
                                          .xDisconnect = disconnect_table,
                                          .xOpen = open_table,
                                          .xClose = close_table,
                                          .xFilter = start_search,
                                          .xNext = next_row,
                                          .xEof = is_at_end,
                                          .xColumn = give_column,
                                          .xRowid = give_rowid};
    return sqlite3_create_module(database, source->table->name, &module, source);
}

#endif
