/* Reads one thread's events in order, and pairs its begins and ends. Every begin that comes out is
 * followed by its end, whatever the file holds, and time never runs back. */
#ifndef WISPI_WALK_H
#define WISPI_WALK_H

#include "format/short_blocks.h"
#include "reader/index/trace.h"

enum {
    WISPI_SPAN_OPEN = 1,       /* Recording ended first. */
    WISPI_SPAN_FORGOTTEN = 2,  /* The scope around it ended first. */
    WISPI_SPAN_CUT = 4,        /* Its end was lost. */
    WISPI_SPAN_RECOVERED = 8,  /* Its begin was lost, and is known from a later chunk. */
    WISPI_SPAN_INHERITED = 16, /* It began before the part being walked. */
    WISPI_SPAN_STOPPED = 32,   /* It is open because of wisp_stop. */
    WISPI_SPAN_UNWOUND = 64,   /* A call that was left by a jump or an exception. */

    /* A span that is begun in one traced call and ended in another overlaps them. To keep the
     * nesting, the span or the call comes in pieces. Only the last piece counts as a span. */
    WISPI_SPAN_CARRIED = 128,   /* Another piece follows. */
    WISPI_SPAN_CONTINUED = 256, /* It follows another piece. */

    WISPI_SPAN_WAIT = 512,
    /* These two show on a timeline, but are not the program's own spans. */
    WISPI_SPAN_SUSPENSION = 1024,
    WISPI_SPAN_RUN = 2048,
    WISPI_SPAN_MADE_UP = WISPI_SPAN_SUSPENSION | WISPI_SPAN_RUN
};

/* What is unusual about a span with these flags, or "". */
WISPI_INLINE const char *wispi_span_remark(uint32_t flags)
{
    if (flags & (WISPI_SPAN_OPEN | WISPI_SPAN_FORGOTTEN))
        return flags & WISPI_SPAN_OPEN ? "still open" : "end forgotten";
    if (flags & (WISPI_SPAN_CUT | WISPI_SPAN_RECOVERED))
        return flags & WISPI_SPAN_CUT ? "end lost" : "begin lost";
    if (flags & (WISPI_SPAN_CARRIED | WISPI_SPAN_CONTINUED))
        return flags & WISPI_SPAN_CARRIED ? "to be continued" : "continued";
    return flags & WISPI_SPAN_UNWOUND ? "did not return" : "";
}

typedef struct wispi_span {
    int64_t start;
    int64_t children; /* Time in the spans directly inside, within the walk's range. */
    int64_t overhead; /* Wisp's own time directly inside: its pauses, and an estimate for events. */
    int64_t overhead_below; /* That in the spans inside. */
    int64_t earlier;        /* The time in its earlier pieces. */
    int64_t waited;         /* Its time in waits, at any depth, less the work inside those. */
    int64_t suspended;      /* Its time with its fiber not running. */
    int64_t idle;           /* The part of `waited` that is in no span inside the waits. */
    int64_t unseen;         /* Its time, at any depth, in stretches whose events were lost. */
    uint64_t start_tick;
    size_t details; /* Where they begin among the walk's. */
    uint32_t site;
    uint32_t level; /* From 1. It counts spans that are open but unknown. */
    uint32_t flags;
    uint32_t marks; /* This and the tag are the caller's, to set at the begin. */
    uint64_t tag;
} wispi_span;

/* Its pointers last until the next event is asked for. */
typedef struct wispi_event {
    uint32_t kind;
    uint32_t site;
    uint32_t track, lane;
    int64_t time;
    int64_t duration; /* Of an overhead, a sample, or a frame that ends. A frame's first value is
                         its number. */
    uint32_t stack;   /* Of a sample. */
    uint64_t tick;    /* Of an allocation or a free. Times may put close ones in the wrong order. */
    wispi_block block;  /* Of those too. They have no values. */
    wispi_span *span;   /* That begins or ends, or else the innermost open one, or NULL. */
    wispi_bytes values; /* For an end, the span's details. */
} wispi_event;

typedef struct wispi_range {
    int64_t from, to;
} wispi_range;

typedef struct wispi_listed_span {
    uint64_t start_tick;
    uint32_t site;
} wispi_listed_span;

/* What a chunk says is open as it begins. */
typedef struct wispi_checkpoint {
    uint32_t level, count;
    wispi_listed_span spans[WISPI_LISTED_SPANS + 1]; /* The innermost, from the outside in. */
    bool on_fiber;                                   /* The last stands for a fiber. */
} wispi_checkpoint;

/* What a walk does with a chunk. To the walk, events that it passes over look like a loss. */
enum { WISPI_READ_CHUNK, WISPI_READ_CHECKPOINT, WISPI_SKIP_CHUNK };

typedef struct wispi_walk {
    wispi_bytes rest;
    uint64_t tick, site_key, last_block;
    wispi_line line;
    int64_t now, ceiling;
    int64_t event_ns;
    wispi_range range;
    wispi_array stack;   /* wispi_span; entry 0 stands for the thread itself. */
    wispi_array details; /* Bytes. */
    uint32_t level;
    uint32_t track, malloc_pool;
    const wispi_trace *trace;

    size_t first_chunk, next_chunk, stop_chunk;
    const unsigned char *uses; /* By chunk, or NULL to read all. Set it once the walk is begun. */
    bool gives_accounts;       /* It also gives WISPI_TIME_OFF_CORE. The same goes for this. */
    wispi_chunk *chunk;        /* The last that loaded. */
    wispi_array buffer;
    uint64_t events_seen;
    uint32_t unknown_events;

    /* Between chunks: spans above `keep` end, and then the listed ones from `next_listed` begin. */
    wispi_bytes waiting;
    wispi_checkpoint checkpoint;
    size_t keep;
    uint32_t next_listed, closing_flags;
    int64_t closing_time;
    bool between, done;

    /* While a span ends below others: how many are yet to end, and those to begin again. */
    uint32_t to_carry;
    wispi_array carried;         /* wispi_span, from the inside out. */
    wispi_array carried_details; /* Bytes. */
    bool carrying;

    /* On a fiber, a thread has one span for the run, and the fiber demux has the events. */
    bool on_fiber;
    uint32_t next_run;               /* The site of one that is about to begin. */
    const unsigned char *parked_end; /* The end of `rest`, while the inlined path is kept out. */
} wispi_walk;

/* Begins a walk that is zeroed or was used before. It covers a track's chunks from `first`. Unless
 * `stop` is the end of the track, the spans open as that chunk begins are left on the stack. */
WISPI_INTERNAL void wispi_walk_shard(wispi_walk *walk, const wispi_trace *trace, uint32_t track,
                                     size_t first, size_t stop, wispi_range range);
WISPI_INTERNAL void wispi_walk_track(wispi_walk *walk, const wispi_trace *trace, uint32_t track,
                                     wispi_range range);
WISPI_INTERNAL void wispi_walk_free(wispi_walk *walk);
WISPI_INTERNAL bool wispi_walk_next_slow(wispi_walk *walk, wispi_event *event);

/* Follows one event. Returns false if it only changes the walk. */
WISPI_INTERNAL bool wispi_read_event(wispi_walk *walk, wispi_raw_event raw, wispi_event *event);

/* Fills in a sample from its values. */
WISPI_INTERNAL void wispi_read_sample(const wispi_trace *trace, uint32_t process,
                                      wispi_event *event);

/* Takes a depth and its open spans off the front of some events. False if they are not there. */
WISPI_INTERNAL bool wispi_take_spans(const wispi_trace *trace, uint32_t process, uint64_t tick,
                                     wispi_bytes *events, wispi_checkpoint *checkpoint);
/* Takes the checkpoint off the front of a chunk's events. False if it has none. */
WISPI_INTERNAL bool wispi_take_checkpoint(const wispi_trace *trace, const wispi_chunk *chunk,
                                          wispi_bytes *events, wispi_checkpoint *checkpoint);

WISPI_INLINE wispi_range wispi_all_time(void)
{
    wispi_range range = {0, WISPI_END_OF_TIME};
    return range;
}

/* How much of a stretch of time lies in the range. */
WISPI_INLINE int64_t wispi_within(wispi_range range, int64_t start, int64_t end)
{
    int64_t inside = WISPI_MIN(end, range.to) - WISPI_MAX(start, range.from);
    return WISPI_MAX(inside, 0);
}

WISPI_INLINE uint32_t wispi_flags_of_site(const wispi_trace *trace, uint32_t site)
{
    uint32_t flags = wispi_site_at(trace, site)->flags;
    if (flags & WISPI_SITE_WAIT)
        return WISPI_SPAN_WAIT;
    return flags & WISPI_SITE_RUN ? (uint32_t)WISPI_SPAN_RUN : 0;
}

/* NULL if it has none, or that is not known. */
WISPI_INLINE wispi_span *wispi_parent_of(wispi_span *span)
{
    return span->level > 1 && span[-1].level < span->level ? span - 1 : NULL;
}

WISPI_INLINE wispi_span *wispi_top(const wispi_walk *walk)
{
    return WISPI_AT(wispi_span, walk->stack, walk->stack.count - 1);
}

WISPI_INLINE void wispi_advance(wispi_walk *walk, uint64_t delta)
{
    walk->tick += delta;
    walk->now = wispi_time_on(&walk->line, walk->tick, walk->now, walk->ceiling);
}

/* The stack has room. */
WISPI_INLINE void wispi_open_span(wispi_walk *walk, uint32_t site, wispi_event *event)
{
    wispi_span *span = WISPI_AT(wispi_span, walk->stack, walk->stack.count++);
    span->start = event->time = walk->now;
    span->children = span->overhead_below = span->earlier = span->waited = span->suspended = 0;
    span->idle = span->unseen = 0;
    span->overhead = walk->event_ns;
    span->start_tick = walk->tick;
    span->details = walk->details.count;
    span->site = event->site = site;
    span->level = ++walk->level;
    span->flags = 0;
    event->kind = WISPI_BEGIN;
    event->span = span;
    event->values.at = event->values.end = NULL;
}

WISPI_INLINE void wispi_add_unseen(wispi_span *span, int64_t ns)
{
    span->children += ns;
    span->unseen += ns;
}

/* Of a span's two events, the cost of one falls inside it and the cost of the other in its parent.
 */
WISPI_INLINE void wispi_credit_parent(wispi_span *span, int64_t duration, int64_t event_ns)
{
    span[-1].children += duration;
    if (WISPI_UNLIKELY(span->flags || span->waited || span->suspended || span->unseen)) {
        int64_t own = span->flags & WISPI_SPAN_WAIT ? WISPI_MAX(duration - span->children, 0) : 0;
        span->waited = WISPI_MIN(span->waited + own, duration);
        span->idle = WISPI_MIN(span->idle + own, duration);
        if (span->flags & WISPI_SPAN_SUSPENSION) {
            span->suspended = duration;
            span[-1].waited += span[-1].flags & WISPI_SPAN_WAIT ? duration : 0;
        }
        span[-1].idle += span->idle;
        span[-1].unseen += span->unseen;
        span[-1].waited += span->waited;
        span[-1].suspended += span->suspended;
    }
    if (WISPI_LIKELY(duration)) {
        span[-1].overhead += event_ns;
        span[-1].overhead_below += WISPI_MIN(span->overhead + span->overhead_below, duration);
    }
}

WISPI_INLINE void wispi_close_span(wispi_walk *walk, wispi_event *event)
{
    wispi_span *span = WISPI_AT(wispi_span, walk->stack, --walk->stack.count);
    const unsigned char *details = (const unsigned char *)walk->details.items;
    if (WISPI_LIKELY(!(span->flags & WISPI_SPAN_INHERITED)))
        wispi_credit_parent(span, wispi_within(walk->range, span->start, walk->now),
                            walk->event_ns);
    walk->level = span->level - 1;
    event->kind = WISPI_END;
    event->time = walk->now;
    event->site = span->site;
    event->span = span;
    event->values.at = details + span->details;
    event->values.end = details + walk->details.count;
    walk->details.count = span->details;
}

/* Sets all of the event but its track and lane. False at the end. */
WISPI_INLINE bool wispi_walk_next(wispi_walk *walk, wispi_event *event)
{
    const unsigned char *at = walk->rest.at;
    uint32_t word;
    if (WISPI_UNLIKELY(walk->rest.end - at < 4))
        return wispi_walk_next_slow(walk, event);
    word = wispi_word_at(at);
    if (wispi_is_short_end(word) && WISPI_LIKELY(wispi_top(walk)->level == walk->level)) {
        walk->rest.at = at + 2;
        wispi_advance(walk, wispi_end_delta(word));
        wispi_close_span(walk, event);
        return true;
    }
    if (wispi_is_short_begin(word) &&
        WISPI_LIKELY((walk->stack.count + 1) * sizeof(wispi_span) <= walk->stack.capacity)) {
        walk->rest.at = at + 4;
        wispi_advance(walk, wispi_begin_delta(word));
        wispi_open_span(
            walk, wispi_map_get(&walk->trace->site_numbers, walk->site_key | wispi_word_at(at + 2)),
            event);
        return true;
    }
    return wispi_walk_next_slow(walk, event);
}

/* A signal handler's spans may stand on top of a full stack. */
enum { WISPI_MAX_WALKED_DEPTH = 2 * WISP_MAX_DEPTH };

WISPI_INLINE void wispi_make_room_for_span(wispi_walk *walk)
{
    wispi_reserve(&walk->stack, (walk->stack.count + 1) * sizeof(wispi_span));
}

/* ---- checkpoints.c: between two chunks ---- */

/* Loads the next sound chunk, or plans the end of the track. */
WISPI_INTERNAL void wispi_enter_next_chunk(wispi_walk *walk);
/* Gives the next end or begin, or returns false once the stack agrees with the checkpoint. */
WISPI_INTERNAL bool wispi_step_between(wispi_walk *walk, wispi_event *event);

/* ---- runs.c: a thread that runs fibers ---- */

/* These belong to the process or the thread, not to a fiber. */
WISPI_INLINE bool wispi_stays_with_thread(uint32_t kind)
{
    return kind == WISPI_COUNTER || kind == WISPI_FRAME_BEGIN || kind == WISPI_FRAME_END ||
           kind == WISPI_TIME_OFF_CORE;
}

/* Takes a switch, or an event of a fiber. Returns false if that gives the thread no event. */
WISPI_INTERNAL bool wispi_read_run(wispi_walk *walk, wispi_raw_event raw, wispi_event *event);
WISPI_INTERNAL void wispi_begin_run(wispi_walk *walk, wispi_event *event);
/* Adds a span to a chunk's checkpoint if the chunk begins on a fiber. */
WISPI_INTERNAL void wispi_list_run(const wispi_trace *trace, const wispi_chunk *chunk,
                                   wispi_bytes events, wispi_checkpoint *checkpoint);

/* ---- carry.c: a span that ends below others ---- */

/* Gives the next end or begin, or returns false when all is done. */
WISPI_INTERNAL bool wispi_step_carrying(wispi_walk *walk, wispi_event *event);

/* ---- details.c: what a span gathers until its end ---- */

/* A span keeps this many distinct arguments and units of work. */
enum { WISPI_MAX_DETAILS = 256 };

typedef struct wispi_detail {
    uint32_t kind; /* WISPI_BEGIN for its text, WISPI_ARG or WISPI_WORK. */
    uint32_t key;  /* A string. */
    wispi_bytes values;
} wispi_detail;

/* Adds to the details that begin at `from`. An argument replaces its like, and work adds up. */
WISPI_INTERNAL void wispi_add_detail(wispi_array *details, size_t from, wispi_detail detail);
WISPI_INTERNAL bool wispi_take_detail(wispi_bytes *details, wispi_detail *detail);
/* The values that the span began with. */
WISPI_INTERNAL wispi_bytes wispi_begin_values(wispi_bytes details);

#endif
