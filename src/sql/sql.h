/* Questions in SQL about a trace. */
#ifndef SQL_SQL_H
#define SQL_SQL_H

#include "base/status.h"
#include "query/filter.h"
#include "table/table.h"

/* Runs each statement, and shows the rows of those that give any. Unless `most_rows` is zero, it
 * shows no more of each. Returns false on an error. */
bool run_statements(output *out, const trace_filter *filter, const char *statements,
                    size_t most_rows, work_status *status);

void list_sql_tables(output *out);

#endif
