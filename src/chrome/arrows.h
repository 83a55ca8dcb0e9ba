/* Arrows for edges and wakes. A first pass finds the events at which each begins and ends, by their
 * places in the order, and a second hands each event on with those tips. */
#ifndef WISPI_ARROWS_H
#define WISPI_ARROWS_H

#include "reader/events/flows.h"

typedef struct wispi_tip {
    uint64_t id;   /* From 1, and fresh for each arrow. */
    uint32_t name; /* A string. */
    const char *category;
    bool is_head;
} wispi_tip;

/* Events come in time order, and a tail always comes ahead of its head. */
typedef void wispi_tipped_output(void *context, const wispi_event *event, const wispi_tip *tips,
                                 size_t count);

typedef struct wispi_arrows {
    const wispi_trace *trace;
    wispi_tipped_output *write;
    void *context;
    wispi_flows flows;
    uint64_t place; /* Of the last event, from 1. */
    wispi_pager *pager;
    wispi_paged all;
    wispi_paged blocks; /* uint32_t: for each block of places, a list of its tips. */
    wispi_array plan;   /* A heap of this block's tips, by place. The tie says if it is a head. */
    /* Of the instant that is being written. */
    int64_t instant;
    wispi_array tips, ready, held, held_bytes;
    wispi_map held_tracks;
} wispi_arrows;

/* Afterwards the caller may set a pager. */
WISPI_INTERNAL void wispi_arrows_begin(wispi_arrows *arrows, const wispi_trace *trace,
                                       wispi_tipped_output *write, void *context);
/* For arrows, survey all events first, and then plan. Those that are shown must come again in the
 * same order. `event` is NULL for one that the trace does not hold. */
WISPI_INTERNAL void wispi_arrows_survey(wispi_arrows *arrows, const wispi_event *event,
                                        bool is_shown);
/* Returns how many were left out for being more than `most`. */
WISPI_INTERNAL uint64_t wispi_arrows_plan(wispi_arrows *arrows, wispi_range range, uint64_t most);
WISPI_INTERNAL void wispi_arrows_event(wispi_arrows *arrows, const wispi_event *event);
/* Writes the events that were held back, and frees the arrows. */
WISPI_INTERNAL void wispi_arrows_end(wispi_arrows *arrows);

#endif
