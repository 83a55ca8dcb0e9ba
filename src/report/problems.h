/* Which begins and ends in the source do not pair up? */
#ifndef REPORT_PROBLEMS_H
#define REPORT_PROBLEMS_H

#include "reader/events/walk.h"
#include "table/table.h"

typedef struct problems {
    wispi_array rows;
    wispi_map numbers; /* By kind and site, plus one. */
} problems;

/* Takes a stray end, or the end of a span that has flags. */
void problems_add(problems *found, const wispi_trace *trace, const wispi_event *event);
/* These two free what they read. */
void problems_gather(problems *into, problems *from);
void put_problems(output *out, const wispi_trace *trace, problems *found);

#endif
