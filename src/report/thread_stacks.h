/* What is each thread doing? It shows a trace of one look at a process. */
#ifndef REPORT_THREAD_STACKS_H
#define REPORT_THREAD_STACKS_H

#include "query/filter.h"
#include "table/table.h"

void show_thread_stacks(output *out, const trace_filter *filter);

#endif
