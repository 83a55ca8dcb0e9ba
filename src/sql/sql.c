#include "sql/sql.h"

#include "base/memory.h"
#include "base/status.h"
#include "base/units.h"
#include "sql/tables.h"

void list_sql_tables(output *out)
{
    static const column columns[] = {{.key = "name"}, {.key = "row"}, {.key = "columns"}};
    out->csv_table = "tables";
    begin_table(out, "tables", columns, WISPI_COUNT(columns));
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        char name_bytes[512], line_bytes[640];
        wispi_builder names = wispi_build(name_bytes, sizeof name_bytes);
        wispi_builder line = wispi_build(line_bytes, sizeof line_bytes);
        for (const column *at = all_tables[i]->columns; at->key; at++)
            add_formatted(&names, "%s%s", names.size ? ", " : "", at->key);
        add_formatted(&line, "%s(%s)", all_tables[i]->name, name_bytes);
        if (out->format == AS_TEXT)
            put_sentence(out, false, wispi_built(&line));
        else
            put_row(out, (cell[]){WORDS_CELL(all_tables[i]->name),
                                  WORDS_CELL(all_tables[i]->meaning), WORDS_CELL(name_bytes)});
    }
    end_table(out);
}

#if HAVE_SQLITE

#include "sql/database.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct session {
    output *out;
    sqlite3 *database;
    const char *statements;
    size_t results, most_rows;
    work_status *status;
} session;

/* Keeps SQLite's error, and returns false. `statement` is the text of one that could not be
 * prepared, or NULL. */
static bool note_error(const session *state, const char *statement)
{
    const char *why = sqlite3_errmsg(state->database);
    int offset = -1;
    char bytes[128];
    wispi_builder more = wispi_build(bytes, sizeof bytes);
#if SQLITE_VERSION_NUMBER >= 3038000
    offset = sqlite3_error_offset(state->database);
#endif
    if (statement && offset >= 0 && strchr(state->statements, '\n')) {
        size_t line = 1;
        for (const char *at = state->statements; *at && at < statement + offset; at++)
            line += *at == '\n';
        add_formatted(&more, " (line %zu)", line);
    }
    if (strstr(why, "no such table") || strstr(why, "no such column"))
        wispi_add(&more, "; `wisp sql --tables` lists them");
    if (strstr(why, "too many attached"))
        why = "ATTACH and VACUUM are off, so that a query cannot touch files";
    return set_error(state->status, "SQL: %s%s", why, bytes);
}

/* A name that is taken gets a number, so that JSON loses no column. */
static char *name_column(wispi_strings *taken, const char *name)
{
    char *unique = copy_text(name);
    for (int number = 2; wispi_find_string(taken, wispi_c_string(unique)) != WISPI_NONE; number++) {
        free(unique);
        unique = format_text("%s_%d", name, number);
    }
    wispi_intern(taken, wispi_c_string(unique));
    return unique;
}

static cell blob_cell(const unsigned char *bytes, size_t size, wispi_array *digits)
{
    digits->count = 0;
    char *text = wispi_extend(digits, 1, 2 * size + 1);
    for (size_t i = 0; i < 2 * size; i++)
        text[i] = "0123456789ABCDEF"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return TEXT_CELL(wispi_string_of(text, 2 * size));
}

static cell cell_at(sqlite3_stmt *statement, int index, wispi_array *scratch)
{
    int type = sqlite3_column_type(statement, index);
    if (type == SQLITE_INTEGER)
        return VALUE_CELL(wispi_int(sqlite3_column_int64(statement, index)));
    if (type == SQLITE_FLOAT)
        return VALUE_CELL(wispi_float(sqlite3_column_double(statement, index)));
    if (type == SQLITE_NULL)
        return NO_CELL;
    const unsigned char *bytes = type == SQLITE_TEXT ? sqlite3_column_text(statement, index)
                                                     : sqlite3_column_blob(statement, index);
    size_t size = (size_t)sqlite3_column_bytes(statement, index);
    return type == SQLITE_TEXT ? TEXT_CELL(wispi_string_of((const char *)bytes, size))
                               : blob_cell(bytes, size, scratch);
}

static bool step(const session *state, sqlite3_stmt *statement)
{
    int code = sqlite3_step(statement);
    return code == SQLITE_ROW || (code != SQLITE_DONE && note_error(state, NULL));
}

static void show_rows(session *state, sqlite3_stmt *statement, int count)
{
    output *out = state->out;
    column columns[MAX_COLUMNS];
    cell cells[MAX_COLUMNS];
    wispi_array scratch[MAX_COLUMNS] = {{0}};
    wispi_strings taken = {0};
    char key[32] = "rows";
    bool has_row = step(state, statement);
    if (should_stop(state->status))
        return;
    for (int i = 0; i < count; i++) {
        int type = has_row ? sqlite3_column_type(statement, i) : SQLITE_NULL;
        const char *declared = sqlite3_column_decltype(statement, i);
        const char *name = name_column(&taken, sqlite3_column_name(statement, i));
        bool is_number = type == SQLITE_INTEGER || type == SQLITE_FLOAT ||
                         (declared && !strcmp(declared, "INTEGER"));
        columns[i] = (column){name, name, is_number ? COLUMN_ANY : COLUMN_TEXT, 0};
    }
    if (state->results++)
        snprintf(key, sizeof key, "rows_%zu", state->results);
    begin_table(out, key, columns, (size_t)count);
    for (; has_row && !ferror(stdout) && (!state->most_rows || out->rows < state->most_rows);
         has_row = step(state, statement)) {
        for (int i = 0; i < count; i++)
            cells[i] = cell_at(statement, i, scratch + i);
        put_row(out, cells);
    }
    if (should_stop(state->status))
        abandon_table(out);
    else
        end_table(out);
    if (!out->rows)
        put_sentence(out, false, wispi_c_string("No row was found."));
    for (int i = 0; i < count; i++) {
        free_string(wispi_c_string(columns[i].key));
        wispi_array_free(scratch + i);
    }
    wispi_strings_free(&taken);
}

static void run_statement(session *state, sqlite3_stmt *statement)
{
    int count = sqlite3_column_count(statement);
    if (count > MAX_COLUMNS)
        set_error(state->status, "SQL: the result has %d columns, and the limit is %d", count,
                  MAX_COLUMNS);
    else if (count && state->results && state->out->format == AS_CSV)
        set_error(state->status,
                  "CSV holds one table, but a second statement gives rows; --json holds several");
    else if (count)
        show_rows(state, statement, count);
    else
        while (step(state, statement))
            continue;
}

static int is_cancelled(void *status)
{
    return should_stop(status);
}

static bool open_database(session *state, trace_table *sources, const trace_filter *filter)
{
    if (sqlite3_open_v2(":memory:", &state->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) ||
        offer_percentiles(state->database))
        return note_error(state, NULL);
    sqlite3_progress_handler(state->database, 100000, is_cancelled, state->status);
    sqlite3_limit(state->database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_db_config(state->database, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_db_config(state->database, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    sqlite3_db_config(state->database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        sources[i] =
            (trace_table){.table = all_tables[i], .filter = filter, .status = state->status};
        if (offer_table(state->database, sources + i))
            return note_error(state, NULL);
    }
    return true;
}

bool run_statements(output *out, const trace_filter *filter, const char *statements,
                    size_t most_rows, work_status *status)
{
    session state = {
        .out = out, .statements = statements, .most_rows = most_rows, .status = status};
    trace_table sources[TABLE_COUNT] = {{0}};
    out->csv_table = "rows";
    out->has_users_columns = true;
    open_database(&state, sources, filter);
    for (const char *at = statements, *rest; *at && !should_stop(status); at = rest) {
        sqlite3_stmt *statement;
        if (sqlite3_prepare_v2(state.database, at, -1, &statement, &rest))
            note_error(&state, at);
        else if (statement)
            run_statement(&state, statement);
        sqlite3_finalize(statement);
    }
    sqlite3_close(state.database);
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        sqlite3_close(sources[i].copy);
        wispi_array_free(&sources[i].plans);
    }
    return !should_stop(status);
}

#else

bool run_statements(output *out, const trace_filter *filter, const char *statements,
                    size_t most_rows, work_status *status)
{
    (void)out, (void)filter, (void)statements, (void)most_rows;
    return set_error(status, "this wisp was built without SQLite, which `wisp sql` needs");
}

#endif
