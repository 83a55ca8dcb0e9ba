/* The events of fibers and async spans, in time order. They are strewn over the threads that ran
 * them, so those are read together. Memory follows the fibers and the spans that are open. */
#ifndef WISPI_DEMUX_H
#define WISPI_DEMUX_H

#include "reader/events/walk.h"
#include "reader/index/chunk_cursor.h"

/* A fiber, or a lane for one async span at a time. */
typedef struct wispi_fiber_state {
    wispi_array stack, details; /* As a walk's. Empty while it has nothing open. */
    int64_t time;               /* Of its last event. */
    uint32_t level;
    uint32_t track, lane;
    uint32_t runner;  /* Of a fiber: a thread cursor plus one. */
    uint32_t threads; /* Of a fiber: how many are on it. One that lost it may yet have to leave. */
    uint32_t earlier; /* Of a lane: the fiber state of the open span before it with the same id. */
    uint32_t next, previous; /* Among its process's that may have something open. */
    uint64_t key;
    bool is_listed, is_suspended, has_ended;
} wispi_fiber_state;

/* A thread, read without pairing its events. */
typedef struct wispi_thread_cursor {
    wispi_array buffer;
    wispi_chunk_cursor chunk; /* Its event is the next to be followed. */
    int64_t time, ceiling;
    size_t next_chunk, end_chunk;
    uint64_t sequence; /* Of the last chunk that it loaded. */
    uint32_t process, track;
    uint32_t fiber_state; /* The fiber that it is running. */
    bool follows_loss;    /* Of events on that fiber, since this time. */
    int64_t lost_since;
} wispi_thread_cursor;

/* Work on one fiber state, which gives an event at each step. */
typedef struct wispi_pending_op {
    uint32_t fiber_state, kind;
    uint32_t level, flags; /* To close down to, and why. */
} wispi_pending_op;

/* Fiber states are numbered from 1. */
typedef struct wispi_demux {
    wispi_walk walk; /* Has one fiber state's stack at a time. */
    uint32_t loaded;
    wispi_array thread_cursors, fiber_states;
    wispi_array heap;   /* By time and tick: a thread cursor's next event, or a process's end. */
    wispi_array spares; /* wispi_fiber_state: only their arrays. */
    wispi_array free_lanes;              /* A heap for each process. */
    wispi_map fibers;                    /* Their fiber states, by track, until they have ended. */
    uint32_t first_unused;               /* A fiber state. The others follow by `next`. */
    wispi_map open_async;                /* By process, category and id. */
    wispi_map lane_counts, first_listed; /* By process. */

    wispi_pending_op pending_ops[4];
    uint32_t next_pending_op, pending_op_count;
    wispi_checkpoint checkpoint;
    uint32_t current;  /* The thread cursor whose event is being handled, plus one. */
    uint32_t sweeping; /* The process whose fiber states are being closed, plus one. */
} wispi_demux;

/* ---- fiber_states.c ---- */

WISPI_INLINE wispi_fiber_state *wispi_fiber_state_at(const wispi_demux *demux, uint32_t number)
{
    return WISPI_AT(wispi_fiber_state, demux->fiber_states, number - 1);
}

enum { WISPI_CLOSE, WISPI_SUSPEND, WISPI_RECOVER, WISPI_RETIRE };

/* Gives a fiber state's stack to the fiber demux's walk. */
WISPI_INTERNAL void wispi_load_fiber_state(wispi_demux *demux, uint32_t number);
WISPI_INTERNAL void wispi_add_pending_op(wispi_demux *demux, uint32_t fiber_state, uint32_t kind,
                                         uint32_t level, uint32_t flags);
/* False once no pending operation is left. */
WISPI_INTERNAL bool wispi_do_pending_ops(wispi_demux *demux, wispi_event *event);
/* Finds or makes a fiber's state. Returns zero if the trace does not know that fiber. */
WISPI_INTERNAL uint32_t wispi_state_of_fiber(wispi_demux *demux, uint32_t process, uint32_t number);
WISPI_INTERNAL void wispi_unlist_fiber_state(wispi_demux *demux, uint32_t number);
WISPI_INTERNAL uint32_t wispi_take_lane(wispi_demux *demux, uint32_t process, uint64_t key);
WISPI_INTERNAL void wispi_free_lane(wispi_demux *demux, uint32_t number);

/* ---- demux.c ---- */

WISPI_INTERNAL void wispi_demux_begin(wispi_demux *demux, const wispi_trace *trace,
                                      wispi_range range);
/* Returns false if there is no event up to that time. Those of hidden tracks come too. */
WISPI_INTERNAL bool wispi_demux_next(wispi_demux *demux, int64_t until, wispi_event *event);
WISPI_INTERNAL void wispi_demux_free(wispi_demux *demux);

/* Gives a thread cursor its first turn at that time. It reads nothing until then. */
WISPI_INTERNAL void wispi_queue_thread_cursor(wispi_demux *demux, size_t index, int64_t time);
/* Ends the spans that a process has open at that time. */
WISPI_INTERNAL void wispi_queue_sweep(wispi_demux *demux, uint32_t process, int64_t time);

/* Returns the track of the thread that recorded the demux's last event. It is WISPI_NONE for an end
 * that came with the end of the process. */
WISPI_INLINE uint32_t wispi_demux_thread(const wispi_demux *demux)
{
    return demux->current
               ? WISPI_AT(wispi_thread_cursor, demux->thread_cursors, demux->current - 1)->track
               : WISPI_NONE;
}

/* ---- fiber_tracks.c ---- */

/* While a trace is being finished: adds the tracks of its fibers and async spans. */
WISPI_INTERNAL void wispi_survey_fibers(wispi_trace *trace, wispi_array *buffer);

#endif
