/* Who calls this function, and whom does it call? */
#ifndef ANALYSE_CALLERS_H
#define ANALYSE_CALLERS_H

#include "table/table.h"
#include "trace/filter.h"

/* Fails, naming near names, if the pattern matches none. */
void show_callers(output *out, const trace_filter *filter, size_t workers, const char *pattern);

#endif
