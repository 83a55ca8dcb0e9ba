/* Questions in SQL about a trace. */
#ifndef SQL_SQL_H
#define SQL_SQL_H

#include "query/filter.h"
#include "table/table.h"

/* Runs each statement, and shows the rows of those that give any. Fails on an error. */
void run_sql(output *out, const trace_filter *filter, const char *statements);

void list_sql_tables(output *out);

#endif
