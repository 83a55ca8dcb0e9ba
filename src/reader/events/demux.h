/* The events of fibers and async spans, in time order. They are strewn over the threads that ran
 * them, so those are read together. Memory follows the fibers and the spans that are open. */
#ifndef WISPI_WEAVE_H
#define WISPI_WEAVE_H

#include "reader/events/walk.h"

/* A fiber, or a lane for one async span at a time. */
typedef struct wispi_strand {
    wispi_array stack, details; /* As a walk's. Empty while it has nothing open. */
    uint32_t level;
    uint32_t track, lane;
    uint32_t runner;  /* Of a fiber: a thread plus one. */
    uint32_t earlier; /* Of a lane: the strand of the open span before it with the same id. */
    uint32_t next;    /* Among its process's that may have something open. */
    uint64_t key;
    bool is_listed, is_suspended, has_ended;
} wispi_strand;

/* A thread, read without pairing its events. */
typedef struct wispi_shuttle {
    wispi_array buffer;
    wispi_bytes rest;
    wispi_raw_event next;
    wispi_line line;
    uint64_t tick;
    int64_t time, ceiling;
    size_t next_chunk, end_chunk;
    uint32_t process;
    uint32_t strand;   /* The fiber that it is running. */
    bool follows_loss; /* Of events on that fiber, since this time. */
    int64_t lost_since;
} wispi_shuttle;

/* Work on one strand, which gives an event at each step. */
typedef struct wispi_chore {
    uint32_t strand, kind;
    uint32_t level, flags; /* To close down to, and why. */
} wispi_chore;

/* Strands are numbered from 1. */
typedef struct wispi_weave {
    wispi_walk walk; /* Has one strand's stack at a time. */
    uint32_t loaded;
    wispi_array shuttles, strands;
    wispi_array heap;        /* By time and tick: a shuttle's next event, or a process's end. */
    wispi_array spares;      /* wispi_strand: only their arrays. */
    wispi_array free_lanes;  /* A heap for each process. */
    wispi_map fiber_strands; /* By track. */
    wispi_map open_async;    /* By process, category and id. */
    wispi_map lane_counts, first_listed; /* By process. */

    wispi_chore chores[4];
    uint32_t next_chore, chore_count;
    wispi_listing listing;
    uint32_t current;  /* The shuttle whose event is being handled, plus one. */
    uint32_t sweeping; /* The process whose strands are being closed, plus one. */
} wispi_weave;

/* ---- strands.c ---- */

WISPI_INLINE wispi_strand *wispi_strand_at(const wispi_weave *weave, uint32_t number)
{
    return WISPI_AT(wispi_strand, weave->strands, number - 1);
}

enum { WISPI_CLOSE, WISPI_SUSPEND, WISPI_RECOVER };

/* Gives a strand's stack to the weave's walk. */
WISPI_INTERNAL void wispi_load_strand(wispi_weave *weave, uint32_t number);
WISPI_INTERNAL void wispi_add_chore(wispi_weave *weave, uint32_t strand, uint32_t kind,
                                    uint32_t level, uint32_t flags);
/* False once no chore is left. */
WISPI_INTERNAL bool wispi_do_chores(wispi_weave *weave, wispi_event *event);
/* Zero if the trace does not know that fiber. */
WISPI_INTERNAL uint32_t wispi_fiber_strand(wispi_weave *weave, uint32_t process, uint32_t number);
WISPI_INTERNAL uint32_t wispi_take_lane(wispi_weave *weave, uint32_t process, uint64_t key);
WISPI_INTERNAL void wispi_free_lane(wispi_weave *weave, uint32_t number);

/* ---- weave.c ---- */

WISPI_INTERNAL void wispi_weave_begin(wispi_weave *weave, const wispi_trace *trace,
                                      wispi_range range);
/* False if there is no event up to that time. */
WISPI_INTERNAL bool wispi_weave_next(wispi_weave *weave, int64_t until, wispi_event *event);
WISPI_INTERNAL void wispi_weave_free(wispi_weave *weave);

/* ---- fiber_tracks.c ---- */

/* While a trace is being finished: adds the tracks of its fibers and async spans. */
WISPI_INTERNAL void wispi_survey_woven(wispi_trace *trace, wispi_array *buffer);

#endif
