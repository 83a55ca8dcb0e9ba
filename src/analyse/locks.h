/* Which locks cost the most time, and who held them? From the waits of `wisp record --locks`. */
#ifndef ANALYSE_LOCKS_H
#define ANALYSE_LOCKS_H

#include "table/table.h"
#include "trace/filter.h"

/* `top` is zero for every row. */
void report_locks(output *out, const trace_filter *filter, size_t top);
/* The table "locks", to follow another, if the trace has such waits. Text has the first few. */
void put_worst_locks(output *out, const trace_filter *filter);

#endif
