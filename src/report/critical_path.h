/* Which chain of work decides how long the run takes, however many cores there are? */
#ifndef REPORT_CRITICAL_PATH_H
#define REPORT_CRITICAL_PATH_H

#include "base/status.h"
#include "query/filter.h"
#include "table/table.h"

/* `top` limits the steps and names that are listed, unless it is zero. */
void show_critical_path(output *out, const trace_filter *filter, size_t top, work_status *status);

#endif
