/* Keeps the longest of the spans that it is offered. */
#ifndef REPORT_SLOWEST_H
#define REPORT_SLOWEST_H

#include "reader/events/walk.h"
#include "table/table.h"

typedef struct slow_span {
    wispi_span span;
    int64_t duration;
    uint32_t track;
    wispi_string details;
} slow_span;

typedef struct slowest {
    wispi_range range;
    size_t wanted;
    wispi_array spans; /* slow_span */
    wispi_array heap;  /* The first to give way on top: the shortest, and of those the latest. */
} slowest;

void offer_span(slowest *kept, const wispi_event *end);
/* Puts the longest first, and keeps no more than `count`. No span may be offered after this. */
void rank_slowest(slowest *kept, size_t count);
/* The table "slowest". */
void put_slowest(output *out, const wispi_trace *trace, const slowest *kept);
void free_slowest(slowest *kept);

#endif
