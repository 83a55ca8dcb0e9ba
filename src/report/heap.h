/* Who allocated, who held the peak, and what leaked? */
#ifndef REPORT_HEAP_H
#define REPORT_HEAP_H

#include "base/status.h"
#include "model/heap/heap_request.h"
#include "table/table.h"

/* The key of a grouping's table. */
const char *heap_table_key(heap_grouping by);

/* Was malloc being watched, even if it was never called? */
bool has_heap_probe(const wispi_trace *trace);

/* Returns how many blocks leaked. Sets an error with advice if no heap was recorded. */
uint64_t show_heap(output *out, const heap_request *request, work_status *status);

#endif
