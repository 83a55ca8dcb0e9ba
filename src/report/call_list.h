/* Which calls were made, one by one? */
#ifndef REPORT_CALL_LIST_H
#define REPORT_CALL_LIST_H

#include "query/filter.h"
#include "report/cutoffs.h"

typedef struct calls_request {
    const trace_filter *filter; /* Calls that cross an end of its range are cut there. */
    const char *root;           /* As for a call tree. May be NULL. */
    bool is_root_exact;
    cutoffs limits;
    bool with_losses;        /* First, unless the caller has given them. */
    bool without_neighbours; /* Leaves out calls that only touch an end of the range. */
} calls_request;

/* The table "calls": each thread's in time order, with their notes, arguments, work and marks. */
void list_calls(output *out, const calls_request *request);

#endif
