/* OpenMP's parallel regions: how well each keeps its threads busy, and what is left outside them.
 */
#ifndef REPORT_REGIONS_H
#define REPORT_REGIONS_H

#include "query/filter.h"
#include "table/table.h"

/* It says nothing of a trace that has no regions. */
void put_regions(output *out, const trace_filter *filter);

#endif
