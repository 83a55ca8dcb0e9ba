/* Writes Chrome's JSON so that both Perfetto and Trace Compass read it rightly. docs/commands.md
 * lists the rules and their reasons. */
#ifndef WISPI_CHROME_H
#define WISPI_CHROME_H

#include "decode/flows.h"
#include "decode/render.h"

enum { WISPI_CHROME_BUFFER = 256 * 1024 };

typedef struct wispi_arrows {
    wispi_flows flows;
    uint64_t place; /* Of the last event, from 1. */
    wispi_array all;
    wispi_array plan; /* A heap of tips, by place. The tie says if it is a head. */
    /* Of the instant that is being written. */
    int64_t instant;
    wispi_array tips, held, held_bytes;
    wispi_map held_tracks;
} wispi_arrows;

typedef struct wispi_chrome {
    const wispi_trace *trace;
    wispi_output *write;
    void *context;
    bool failed, has_events;
    char *at;
    wispi_array buffer;
    wispi_array pids;      /* uint32_t, by process */
    wispi_array rows;      /* How each row's events name it. */
    wispi_map row_numbers; /* By track and lane, plus one. */
    wispi_array frame_rows;
    wispi_map frame_row_numbers; /* By process and set, plus one. */
    wispi_arrows arrows;
    wispi_map taken_ids;
    uint32_t next_spare_id;
    int64_t last_time;
    char scratch[WISPI_MAX_RENDERED];
} wispi_chrome;

WISPI_INTERNAL void wispi_chrome_begin(wispi_chrome *chrome, const wispi_trace *trace,
                                       wispi_output *write, void *context);
/* For arrows, survey all events first, and then plan. Those that are shown must come again in the
 * same order. */
WISPI_INTERNAL void wispi_chrome_survey(wispi_chrome *chrome, const wispi_event *event,
                                        bool is_shown);
WISPI_INTERNAL void wispi_chrome_plan_arrows(wispi_chrome *chrome, wispi_range range);
/* Events come in time order. */
WISPI_INTERNAL void wispi_chrome_event(wispi_chrome *chrome, const wispi_event *event);
/* Frees the writer, and returns false if any write failed. */
WISPI_INTERNAL bool wispi_chrome_end(wispi_chrome *chrome);

#endif
