/* The parts that speak to SQLite. */
#ifndef SQL_DATABASE_H
#define SQL_DATABASE_H

#include "sql/tables.h"

#include <sqlite3.h>

/* A table of one database. */
typedef struct trace_table {
    const sql_table *table;
    const trace_filter *filter;
    sqlite3 *copy; /* NULL until one is needed. */
    int plans;     /* So far. */
    wispi_map used_plans;
} trace_table;

/* ---- virtual.c ---- */

/* `source` must outlast the database. */
int offer_table(sqlite3 *database, trace_table *source);

/* ---- copy.c ---- */

/* To be freed by sqlite3_free. */
char *declare_table(const sql_table *table);
/* Selects the rowid and all columns from a copy of the table. The copy and the index on the columns
 * in `key` are made if they are missing. Fails if there is no room. */
sqlite3_stmt *search_copy(trace_table *source, const char *key, const char *condition);

/* SQLite has no unsigned integers, so the largest become approximate. */
static inline bool fits_integer(wispi_value value)
{
    return value.type == WISPI_INT || (value.type == WISPI_UINT && value.as.bits <= INT64_MAX);
}

/* ---- percentile.c ---- */

int offer_percentiles(sqlite3 *database);

#endif
