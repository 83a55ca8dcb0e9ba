/* Questions in SQL about a trace. */
#ifndef SQL_SQL_H
#define SQL_SQL_H

#include "base/status.h"
#include "query/filter.h"
#include "table/table.h"

/* Runs each statement, and shows the rows of those that give any. Returns false on an error. */
bool run_statements(output *out, const trace_filter *filter, const char *statements,
                    work_status *status);

void list_sql_tables(output *out);

#endif
