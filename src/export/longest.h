/* Chooses the events that fit --max-events: the longest spans and frames, and an even share of the
 * marks, notes and counters' values. Each step takes the same events in the same order: count them,
 * choose if they exceed the budget, and then ask which to keep. Memory is a bit for each span. */
#ifndef EXPORT_LONGEST_H
#define EXPORT_LONGEST_H

#include "reader/events/walk.h"

typedef struct event_budget {
    const wispi_trace *trace;
    int64_t from; /* Where the range begins. */
    bool is_exceeded;
    uint64_t max_arrows;

    uint64_t spans, points, arrow_heads; /* As counted. */
    wispi_array durations;               /* uint64_t: a histogram. */
    uint64_t kept_spans, kept_points;
    size_t min_bucket; /* It loses the first `to_skip` that end, and those below it lose all. */
    uint64_t to_skip;
    int64_t longest_dropped;
    wispi_array kept; /* A bit for each span. */

    /* Of one pass. */
    uint64_t next_span, point_credit;
    wispi_map open_frames; /* By process and set: a place among the next, plus one. */
    wispi_array frames;
} event_budget;

/* Before each pass. */
void rewind_budget(event_budget *budget);
void count_event(event_budget *budget, const wispi_event *event);
void share_budget(event_budget *budget, uint64_t max_events);
void choose_event(event_budget *budget, const wispi_event *event);
bool keeps_event(event_budget *budget, const wispi_event *event);
/* On stderr, if anything was. */
void tell_of_dropped(const event_budget *budget, uint64_t arrows);
void free_budget(event_budget *budget);

#endif
