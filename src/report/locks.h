/* Which locks cost the most time, and who held them? From the waits of `wisp record --locks`. */
#ifndef REPORT_LOCKS_H
#define REPORT_LOCKS_H

#include "query/filter.h"
#include "table/table.h"

/* `top` is zero for every row. */
void report_locks(output *out, const trace_filter *filter, size_t top);
/* The table "locks", to follow another, if the trace has such waits. Text has the first few. */
void put_worst_locks(output *out, const trace_filter *filter);

#endif
