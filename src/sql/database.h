/* The parts that speak to SQLite. */
#ifndef SQL_DATABASE_H
#define SQL_DATABASE_H

#include "base/status.h"
#include "sql/tables.h"

#include <sqlite3.h>

/* A table of one database. */
typedef struct trace_table {
    const sql_table *table;
    const trace_filter *filter;
    work_status *status;
    sqlite3 *copy;     /* NULL until one is needed. */
    wispi_array plans; /* All that SQLite has asked for. */
} trace_table;

/* ---- virtual.c ---- */

/* `source` must outlast the database. */
int offer_table(sqlite3 *database, trace_table *source);

/* ---- copy.c ---- */

/* Returns a CREATE TABLE statement, to be freed by sqlite3_free. */
char *declare_table(const sql_table *table);
/* Selects the rowid and all columns from a copy of the table. `clauses` follow the FROM. The copy
 * and the index on the columns in `key` are made if they are missing. Returns NULL on an error. */
sqlite3_stmt *search_copy(trace_table *source, const char *key, const char *clauses);

/* ---- percentile.c ---- */

int offer_percentiles(sqlite3 *database);

#endif
