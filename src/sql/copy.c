/* SQLite builds no index on a virtual table, so a join would read the trace once for each row.
 * Instead it searches a copy, in a temporary database that moves to disk as it grows. */
#include "base/memory.h"
#include "base/message.h"

#if HAVE_SQLITE

#include "sql/database.h"

#include <stdlib.h>

char *declare_table(const sql_table *table)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    for (const sql_column *at = table->columns; at->name; at++)
        sqlite3_str_appendf(text, "%s%s %s", at == table->columns ? "CREATE TABLE t(" : ", ",
                            at->name, at->type);
    sqlite3_str_appendall(text, ")");
    return sqlite3_str_finish(text);
}

static void check(const trace_table *source, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE)
        fail("cannot make a temporary copy of %s: %s; TMPDIR chooses its folder",
             source->table->name, sqlite3_errmsg(source->copy));
}

/* It frees the text. */
static sqlite3_stmt *prepare(const trace_table *source, char *text)
{
    sqlite3_stmt *statement = NULL;
    check(source, sqlite3_prepare_v2(source->copy, text, -1, &statement, NULL));
    sqlite3_free(text);
    return statement;
}

static void execute(const trace_table *source, char *text)
{
    sqlite3_stmt *statement = prepare(source, text);
    check(source, sqlite3_step(statement));
    sqlite3_finalize(statement);
}

static int bind_value(sqlite3_stmt *statement, int place, wispi_value value)
{
    if (fits_integer(value))
        return sqlite3_bind_int64(statement, place, (sqlite3_int64)value.as.bits);
    if (value.type == WISPI_TEXT)
        return sqlite3_bind_text(statement, place, value.as.text, (int)value.size, SQLITE_STATIC);
    return wispi_is_number(value) ? sqlite3_bind_double(statement, place, wispi_to_double(value))
                                  : sqlite3_bind_null(statement, place);
}

static void copy_rows(const trace_table *source)
{
    const sql_table *table = source->table;
    int columns = (int)count_columns(table);
    sqlite3_str *text = sqlite3_str_new(NULL);
    for (int i = 0; i < columns; i++)
        sqlite3_str_appendall(text, i ? ", ?" : "INSERT INTO t VALUES(?");
    sqlite3_str_appendall(text, ")");
    sqlite3_stmt *insert = prepare(source, sqlite3_str_finish(text));
    void *reader = allocate(1, table->reader_size);
    wispi_value row[MAX_TABLE_COLUMNS];
    table->open(reader, table, source->filter);
    while (table->next(reader, row)) {
        for (int i = 0; i < columns; i++)
            check(source, bind_value(insert, i + 1, row[i]));
        check(source, sqlite3_step(insert));
        sqlite3_reset(insert);
    }
    if (table->close)
        table->close(reader);
    free(reader);
    sqlite3_finalize(insert);
}

static void make_copy(trace_table *source)
{
    check(source,
          sqlite3_open_v2("", &source->copy, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    /* Nothing is ever committed. The cache is in KiB. */
    check(source,
          sqlite3_exec(source->copy, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -65536; BEGIN",
                       NULL, NULL, NULL));
    execute(source, declare_table(source->table));
    copy_rows(source);
}

sqlite3_stmt *search_copy(trace_table *source, const char *key, const char *condition)
{
    if (!source->copy)
        make_copy(source);
    if (!*key)
        return prepare(source, sqlite3_mprintf("SELECT rowid, * FROM t"));
    execute(source, sqlite3_mprintf("CREATE INDEX IF NOT EXISTS \"by %s\" ON t(%s)", key, key));
    return prepare(source, sqlite3_mprintf("SELECT rowid, * FROM t INDEXED BY \"by %s\" WHERE %s",
                                           key, condition));
}

#endif
