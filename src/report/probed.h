/* What a list of events shows of allocations, samples, context switches and the probes' waits. */
#ifndef REPORT_PROBED_H
#define REPORT_PROBED_H

#include "reader/events/walk.h"
#include "table/table.h"

/* Any part may be empty. */
typedef struct probed_event {
    wispi_string name;
    char address[24];
    cell size, core;
    const char *why;
    uint32_t frame; /* The innermost of the program's own. */
} probed_event;

/* All empty, with no name, for other events. */
probed_event read_probed(const wispi_trace *trace, const wispi_event *event);
/* The name and all the rest, as a phrase. */
void add_probed(wispi_builder *out, const wispi_trace *trace, const probed_event *event);

/* Five cells. */
#define PROBED_COLUMNS                                                                             \
    {.key = "address"}, {.key = "size"}, {.key = "function"}, {.key = "core"},                     \
    {                                                                                              \
        .key = "why"                                                                               \
    }
#define PROBED_CELLS(trace, event)                                                                 \
    *(event).address ? WORDS_CELL((event).address) : NO_CELL, (event).size,                        \
        frame_name_cell(trace, (event).frame), (event).core,                                       \
        (event).why ? WORDS_CELL((event).why) : NO_CELL

#endif
