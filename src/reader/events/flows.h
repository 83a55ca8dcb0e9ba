/* Matches writes with reads, sends with receives and wakes with waits, as events come in time
 * order. docs/analysis/dependencies.md has the rules. Those events and the spans around them are
 * kept in paged arrays.
 *
 * Points, holders and edges are numbered from 1. */
#ifndef WISPI_FLOWS_H
#define WISPI_FLOWS_H

#include "reader/events/walk.h"
#include "util/paged.h"

/* What the caller wants to know of an event later. A change of thread makes a point. */
typedef struct wispi_tags {
    uint64_t stamp;
    uint32_t thread, name;
} wispi_tags;

/* A moment on a track: a flow event, the end of a wait, or the begin or end of a holder. */
typedef struct wispi_point {
    int64_t time;
    uint64_t stamp;
    uint32_t thread;
    uint32_t before; /* The track's last point. */
    uint32_t holder; /* The innermost that is open just before this. Zero for a junction. */
    uint32_t size;   /* Of a message that is sent here, for wispi_size_at; or WISPI_SEAM. */
} wispi_point;

/* A point at which a task's own line of points begins, or that of the track resumes after one.
 * Nothing is done between it and the point before. */
#define WISPI_SEAM UINT32_MAX

/* Sizes from this on are kept in units of 1 KiB. */
#define WISPI_LARGE_SIZE 0x80000000u

/* In bytes, or zero if it is not known. */
WISPI_INLINE uint64_t wispi_size_at(const wispi_point *point)
{
    uint64_t large = point->size == WISPI_SEAM ? 0 : point->size - WISPI_LARGE_SIZE;
    return point->size < WISPI_LARGE_SIZE ? point->size : large << 10;
}

/* A span with a point in it, at any depth, or the track itself. It comes after its parent. */
typedef struct wispi_holder {
    uint32_t begin, end; /* Points. A track has none. */
    uint32_t parent, track, name;
    bool has_data; /* It reads, writes, sends or receives. */
    bool is_task;  /* A runtime said so. The point before its begin is then its parent's. */
} wispi_holder;

typedef struct wispi_edge {
    uint32_t from, to; /* Points. `from` is zero for a read with no write. */
    uint32_t reader;   /* A holder. */
    uint32_t name;     /* A string. */
    uint16_t kind;     /* WISPI_WRITE, WISPI_SEND or WISPI_WAKE; zero if it is no arrow. */
    uint16_t flags;    /* Those of its site. */
    uint32_t next;     /* Until the flows are finished. Then it is the caller's. */
} wispi_edge;

typedef struct wispi_flow_track {
    uint32_t outermost, innermost; /* Of its open spans that are not yet holders. */
    uint32_t holder, point;        /* The innermost, and the last. */
    uint32_t thread;               /* That ran it last. */
    uint32_t early_reads;          /* Edges that wait for the next span. */
    uint32_t next_use, last_use;   /* Among the uses of this instant. */
    bool is_due;                   /* Its uses are being matched. */
    bool has_run;                  /* The caller's. */
} wispi_flow_track;

/* It must not move. */
typedef struct wispi_flows {
    const wispi_trace *trace;
    wispi_pager *pager;
    wispi_paged points, holders, edges;
    bool has_queues;
    /* Set this for a graph that has every dependency, rather than every arrow. All that a gathering
     * read needs then comes together in junctions, which are points on no track. */
    bool is_for_path;

    wispi_paged tracks; /* wispi_flow_track */
    wispi_array spans;  /* The open spans that are not yet holders, of all tracks. */
    uint32_t free_span;
    wispi_map scope_numbers; /* By process, kind and name. */
    wispi_array scopes;
    wispi_paged data, sends, key_nodes;
    wispi_array uses, due; /* Of the instant that is not yet matched. */
    int64_t instant;
} wispi_flows;

WISPI_INLINE const wispi_point *wispi_point_at(const wispi_flows *flows, size_t number)
{
    return WISPI_GET(wispi_point, flows->points, number);
}

WISPI_INLINE const wispi_holder *wispi_holder_at(const wispi_flows *flows, size_t number)
{
    return WISPI_GET(wispi_holder, flows->holders, number);
}

WISPI_INLINE const wispi_edge *wispi_edge_at(const wispi_flows *flows, size_t number)
{
    return WISPI_GET(wispi_edge, flows->edges, number);
}

WISPI_INLINE wispi_edge *wispi_edit_edge(wispi_flows *flows, size_t number)
{
    return WISPI_EDIT(wispi_edge, flows->edges, number);
}

/* Async spans and those with their own times are no thread's work. */
WISPI_INLINE bool wispi_does_work(const wispi_track_info *track)
{
    return track->is_thread || track->is_fiber;
}

/* ---- flows.c ---- */

/* Tells whether there is anything to match, at far less cost than matching. */
WISPI_INTERNAL bool wispi_has_flows(const wispi_trace *trace);
/* Without a pager, all is kept in memory. With one, each call of these functions may trim it. */
WISPI_INTERNAL void wispi_flows_begin_paged(wispi_flows *flows, const wispi_trace *trace,
                                            wispi_pager *pager);
#define wispi_flows_begin(flows, trace) wispi_flows_begin_paged(flows, trace, NULL)
WISPI_INTERNAL void wispi_flows_event(wispi_flows *flows, const wispi_event *event,
                                      wispi_tags tags);
/* Adds a point that no event made. */
WISPI_INTERNAL void wispi_flows_point(wispi_flows *flows, uint32_t track, int64_t time,
                                      wispi_tags tags);
/* Adds a point that is on no track, and that follows the last junction and a new giver. */
WISPI_INTERNAL uint32_t wispi_add_junction(wispi_flows *flows, uint32_t last, uint32_t giver);
/* Gives the edges their final ends, and drops those that join nothing. */
WISPI_INTERNAL void wispi_flows_finish(wispi_flows *flows);
WISPI_INTERNAL void wispi_flows_free(wispi_flows *flows);

/* ---- matching.c ---- */

/* One event's part in an edge: it gives a point, or takes one for an edge. */
typedef struct wispi_use {
    uint16_t kind, flags; /* As an edge's. */
    uint32_t point, edge;
    uint32_t track, datum;
    uint32_t next_on_track, next_giver;
    int64_t since; /* It takes nothing older. */
} wispi_use;

WISPI_INTERNAL void wispi_add_use(wispi_flows *flows, const wispi_event *event, uint64_t key,
                                  wispi_use use);
WISPI_INTERNAL void wispi_match_instant(wispi_flows *flows);
WISPI_INTERNAL void wispi_free_matching(wispi_flows *flows);

#endif
