/* What range did each counter cover? */
#ifndef REPORT_COUNTERS_H
#define REPORT_COUNTERS_H

#include "reader/events/walk.h"
#include "table/table.h"

typedef struct counters {
    wispi_array rows;
    wispi_map numbers; /* By process and name, plus one. */
} counters;

void counters_add(counters *ranges, const wispi_trace *trace, const wispi_event *sample);
/* These two free what they read. */
void counters_gather(counters *into, counters *from);
void put_counters(output *out, const wispi_trace *trace, counters *ranges);

#endif
