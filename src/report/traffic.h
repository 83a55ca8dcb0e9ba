/* The messages between the ranks of an MPI job. */
#ifndef REPORT_TRAFFIC_H
#define REPORT_TRAFFIC_H

#include "query/filter.h"
#include "table/table.h"

/* All zeros is none. */
typedef struct traffic {
    wispi_map numbers; /* By the two ranks. */
    wispi_array routes;
} traffic;

/* Takes a send. */
void traffic_add(traffic *sums, const wispi_trace *trace, const wispi_event *event);
/* Empties `from`. */
void traffic_gather(traffic *into, traffic *from);
/* Frees the sums. It says nothing of a trace that has no ranks. */
void put_traffic(output *out, const wispi_trace *trace, traffic *sums, size_t top);

/* Warns if the job had ranks that the trace lacks. */
void put_missing_ranks(output *out, const wispi_trace *trace);

#endif
