/* The tables of `wisp heap`. */
#ifndef REPORT_HEAP_ROWS_H
#define REPORT_HEAP_ROWS_H

#include "model/heap/heap_tallies.h"
#include "report/heap.h"

void put_heap_rows(output *out, const heap_tallies *found, heap_grouping by);
/* A row for each pool of each process. Text has it only if there are several. */
void put_heaps(output *out, const heap_tallies *found);

#endif
