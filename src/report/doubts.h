/* What a graph of a run lacks, for the answers that are drawn from it. */
#ifndef REPORT_DOUBTS_H
#define REPORT_DOUBTS_H

#include "model/sched/work_graph.h"
#include "table/table.h"

void put_doubts(output *out, const work_graph *graph);

#endif
