/* SQLite builds no index on a virtual table, so a join would read the trace once for each row.
 * Instead it searches a copy, in a temporary database that moves to disk as it grows. */
#include "base/system.h"

#if HAVE_SQLITE

#include "sql/database.h"

char *declare_table(const sql_table *table)
{
    static const char *const types[] = {
        [COLUMN_ANY] = "", [COLUMN_TEXT] = "TEXT", [COLUMN_INTEGER] = "INTEGER"};
    sqlite3_str *text = sqlite3_str_new(NULL);
    for (const column *at = table->columns; at->key; at++)
        sqlite3_str_appendf(text, "%s%s %s", at == table->columns ? "CREATE TABLE t(" : ", ",
                            at->key, types[at->type]);
    sqlite3_str_appendall(text, ")");
    return sqlite3_str_finish(text);
}

static bool check(const trace_table *source, int code)
{
    return code == SQLITE_OK || code == SQLITE_DONE ||
           set_error(source->status,
                     "cannot make a temporary copy of %s: %s; " TEMPORARY_VARIABLE
                     " chooses its folder",
                     source->table->name, sqlite3_errmsg(source->copy));
}

/* Frees the text, and returns NULL on an error. */
static sqlite3_stmt *prepare(const trace_table *source, char *text)
{
    sqlite3_stmt *statement = NULL;
    check(source, sqlite3_prepare_v2(source->copy, text, -1, &statement, NULL));
    sqlite3_free(text);
    return statement;
}

static bool execute(const trace_table *source, char *text)
{
    sqlite3_stmt *statement = prepare(source, text);
    bool is_done = statement && check(source, sqlite3_step(statement));
    sqlite3_finalize(statement);
    return is_done;
}

static int bind_value(sqlite3_stmt *statement, int place, wispi_value value)
{
    if (value.type == WISPI_INT)
        return sqlite3_bind_int64(statement, place, (sqlite3_int64)value.as.bits);
    if (value.type == WISPI_TEXT)
        return sqlite3_bind_text(statement, place, value.as.text, (int)value.size, SQLITE_STATIC);
    return value.type == WISPI_FLOAT ? sqlite3_bind_double(statement, place, wispi_to_double(value))
                                     : sqlite3_bind_null(statement, place);
}

static bool copy_rows(const trace_table *source)
{
    const sql_table *table = source->table;
    int columns = (int)count_columns(table);
    sqlite3_str *text = sqlite3_str_new(NULL);
    for (int i = 0; i < columns; i++)
        sqlite3_str_appendall(text, i ? ", ?" : "INSERT INTO t VALUES(?");
    sqlite3_str_appendall(text, ")");
    sqlite3_stmt *insert = prepare(source, sqlite3_str_finish(text));
    row_request everything = {source->filter, (1u << columns) - 1, INT64_MAX, false};
    void *reader = insert ? open_rows(table, &everything) : NULL;
    cell row[MAX_TABLE_COLUMNS];
    while (reader && !should_stop(source->status) && table->next(reader, row)) {
        for (int i = 0; i < columns; i++)
            check(source, bind_value(insert, i + 1, sql_value(row + i)));
        check(source, sqlite3_step(insert));
        sqlite3_reset(insert);
    }
    close_rows(table, reader);
    sqlite3_finalize(insert);
    return !should_stop(source->status);
}

static bool make_copy(trace_table *source)
{
    /* Nothing is ever committed. The cache is in KiB. */
    const char *settings = "PRAGMA journal_mode = OFF; PRAGMA cache_size = -65536; BEGIN";
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    return check(source, sqlite3_open_v2("", &source->copy, flags, NULL)) &&
           check(source, sqlite3_exec(source->copy, settings, NULL, NULL, NULL)) &&
           execute(source, declare_table(source->table)) && copy_rows(source);
}

sqlite3_stmt *search_copy(trace_table *source, const char *key, const char *clauses)
{
    if (!source->copy && !make_copy(source))
        return NULL;
    if (!*key)
        return prepare(source, sqlite3_mprintf("SELECT rowid, * FROM t%s", clauses));
    if (!execute(source,
                 sqlite3_mprintf("CREATE INDEX IF NOT EXISTS \"by %s\" ON t(%s)", key, key)))
        return NULL;
    return prepare(source,
                   sqlite3_mprintf("SELECT rowid, * FROM t INDEXED BY \"by %s\"%s", key, clauses));
}

#endif
