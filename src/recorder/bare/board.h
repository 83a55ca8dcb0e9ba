/* The recorder for a processor with no operating system. The caller's buffer is a trace file: a
 * header and equal slots. All but the inlined path runs with interrupts masked, under one lock.
 * What fast-path spans need calls no library, and is kept apart so that a linker drops the rest. */
#ifndef WISPI_BARE_BOARD_H
#define WISPI_BARE_BOARD_H

#include "recorder/shared/recorder.h"

/* These are compiled for size, whatever the program's flags. */
#ifdef __clang__
#define WISPI_SMALL __attribute__((minsize, noinline))
#else
#define WISPI_SMALL __attribute__((cold, noinline, optimize("Os")))
#endif

typedef uint32_t __attribute__((may_alias)) wispi_word;

/* What a slot is used for. */
enum { WISPI_VACANT, WISPI_OPEN, WISPI_FIBERS, WISPI_FULL, WISPI_NAMES };

/* Keys of frames that are not in the trace. From WISPI_FIRST_ID on, a key is a site. */
enum {
    WISPI_KEY_BOTTOM = 1,
    WISPI_KEY_SKIPPED = 3,
    WISPI_KEY_SKIPPED_SCOPE = 5,
    WISPI_KEY_HIDDEN_CALL = 7,
    WISPI_FIRST_ID = 8
};

/* What a core is inside of. */
enum { WISPI_IN_LOCK = 1, WISPI_IN_HOOK };

enum { WISPI_HEAD_SIZE = WISPI_SLOT_HEAD - sizeof(wispi_slot_header) };

/* A core's code, or its interrupt handlers. */
typedef struct wispi_track {
    uint64_t tick;   /* Of its last event, as of the last visit. */
    uint64_t events; /* Those before its chunk. */
    wispi_head *head;
    uint32_t reading; /* What the clock gave at `tick`. */
    uint32_t seen;    /* Its progress at the last visit. */
    uint32_t count;   /* The events in its chunk. */
    uint32_t index, sequence;
    uint32_t full;       /* Its slots that wait to be overwritten. */
    uint32_t overflow;   /* Open begins that found no room for a frame. */
    uint32_t suppressed; /* Calls are hidden while this is not zero. */
    uint32_t fiber;      /* The number of the one that it runs, or zero. */
} wispi_track;

/* The order keeps what is used most within reach of a short instruction. */
typedef struct wispi_board_state {
    volatile uint8_t inside[WISP_CORES], last_comer;
    bool must_flush, is_flushing, flushes_itself, has_frames;
    uint32_t interrupt_mask;
    uint64_t now, mask;
    uint32_t reading;
    wispi_track *track;  /* The one that is being visited. */
    wispi_head *written; /* The slot of the event that is being written, which has got to `out`. */
    unsigned char *out;

    wispi_file_header *file;
    wispi_head *first, *end, *names;
    uint32_t slot_size;
    int32_t keepable; /* Bytes of slots that names and fibers may still take. */
    uint32_t names_chunks, next_id, fibers;
    uint32_t until_repeat; /* Chunks to send before the header and the names go again. */
    int (*write)(void *context, const void *bytes, size_t size);

    /* These are set on first use, so that other programs do not link them. */
    void (*list_fiber)(void);
    bool (*end_below_calls)(void);

    wispi_track tracks[2 * WISP_CORES];
} wispi_board_state;

#ifdef WISPI_SINGLE_HEADER
static wispi_board_state wispi_board;
#else
extern wispi_board_state wispi_board;
#endif

WISPI_ASSERT_SIZE(head, sizeof(wispi_head) <= WISPI_HEAD_SIZE);

WISPI_INLINE wispi_chunk_header *wispi_chunk_in(wispi_head *head)
{
    return (wispi_chunk_header *)wispi_offset(head, WISPI_HEAD_SIZE);
}

WISPI_INLINE uint32_t wispi_size_of(const wispi_head *head)
{
    return (uint32_t)(uintptr_t)head->at - head->origin;
}

WISPI_INLINE wispi_head *wispi_next_slot(wispi_head *head)
{
    return (wispi_head *)wispi_offset(head, wispi_board.slot_size);
}

/* The frame that is around all others. It has only a key. */
WISPI_INLINE wispi_active_span *wispi_bottom(wispi_head *head)
{
    return (wispi_active_span *)wispi_offset(head, wispi_board.slot_size -
                                                       (uint32_t)sizeof(wispi_slot_header) - 4);
}

WISPI_INLINE uint32_t wispi_frame_bytes(wispi_head *head)
{
    return (uint32_t)((char *)wispi_bottom(head) - (char *)wispi_top_of(head));
}

/* Besides the slack, which holds an event's head and a frame. */
WISPI_INLINE int32_t wispi_room(const wispi_head *head)
{
    return (int32_t)(head->limit - head->at);
}

/* Any deeper, and a new chunk might have no room for events. */
WISPI_INLINE bool wispi_is_too_deep(wispi_head *head)
{
    return (uint32_t)(head->limit - (unsigned char *)head) < wispi_board.slot_size / 2 + 32;
}

WISPI_INLINE bool wispi_is_call(uint32_t key)
{
    return key >= WISPI_FIRST_ADDRESS_SITE || key == WISPI_KEY_HIDDEN_CALL;
}

WISPI_INLINE bool wispi_is_older(wispi_head *head, wispi_head *other)
{
    return (int32_t)(wispi_chunk_in(head)->serial - wispi_chunk_in(other)->serial) < 0;
}

/* ---- visits.c ---- */

/* Masks interrupts and takes the lock. False in code that Wisp itself called. */
WISPI_INTERNAL bool wispi_lock(void);
WISPI_INTERNAL void wispi_unlock(void);
/* These three with the lock. The first counts the inlined path's events, and gives its frames their
 * whole times. */
WISPI_INTERNAL void wispi_catch_up(wispi_track *track);
WISPI_INTERNAL void wispi_read_clock(void);
WISPI_INTERNAL void wispi_unlink_all(void);

/* Which of a core's two tracks. */
enum { WISPI_OWN, WISPI_INTERRUPTS, WISPI_RUNNING };

/* Locks and reads the clock. NULL if nothing is recorded: then there is nothing to leave. */
WISPI_INTERNAL wispi_track *wispi_enter(uint32_t which);
/* It may send full chunks. If nothing was written, wispi_unlock will do. */
WISPI_INTERNAL void wispi_leave(void);

/* ---- slots.c: with the lock ---- */

/* NULL if none is free or may be overwritten. */
WISPI_INTERNAL wispi_head *wispi_take_slot(uint32_t use);
/* The same, for a slot that is never given back. */
WISPI_INTERNAL wispi_head *wispi_keep_slot(uint32_t use);
WISPI_INTERNAL void wispi_open_chunk(wispi_head *head, uint32_t stream, uint32_t sequence,
                                     uint64_t events);
/* For addresses that are multiples of four. */
WISPI_INTERNAL void wispi_copy_words(void *to, const void *from, uint32_t bytes);

/* ---- writing.c: with the lock, and room in the slot ---- */

/* An event is started, given its values, and finished. */
WISPI_INTERNAL void wispi_start_event(wispi_head *head, uint32_t kind, uint64_t delta,
                                      uint32_t site);
WISPI_INTERNAL void wispi_add_uint(uint64_t number);
WISPI_INTERNAL void wispi_add_name(const volatile char *text, uint32_t most);
WISPI_INTERNAL void wispi_add_values(const wispi_value *values, uint32_t count);
WISPI_INTERNAL void wispi_finish_event(void);
/* The room that they need. */
WISPI_INTERNAL int32_t wispi_values_bound(const wispi_value *values, uint32_t count);

/* ---- tracks.c: on the track that is being visited ---- */

WISPI_INTERNAL void wispi_count_lost(void);
/* Makes the chunk full. The track must go on to another. */
WISPI_INTERNAL void wispi_close_chunk(wispi_track *track);
/* Begins a new chunk. If there is no slot for it and it `must`, the last one's events give way. */
WISPI_INTERNAL void wispi_rotate(bool must);
/* Up to the bottom. */
WISPI_INTERNAL void wispi_list_spans(const wispi_active_span *top);
WISPI_INTERNAL bool wispi_make_room(int32_t room);
/* Starts a counted event, if there is this much room for its values, and else counts it as lost. */
WISPI_INTERNAL bool wispi_start_counted(uint32_t kind, uint32_t site, int32_t room);
/* A whole event, or a name. False if it was lost. */
WISPI_INTERNAL bool wispi_put(uint32_t kind, uint32_t site, const wispi_value *values,
                              uint32_t count);

/* ---- names.c: with the lock ---- */

WISPI_INTERNAL bool wispi_start_name(uint32_t kind, uint32_t site, int32_t room);
/* The site's id. If there is no room for its name, zero, and an event is counted as lost. */
WISPI_INTERNAL uint32_t wispi_define(wisp_site *site);
/* Is recording not paused, and the site's category on? */
WISPI_INTERNAL bool wispi_is_on(wisp_site *site);
WISPI_INTERNAL void wispi_forget_names(void);

/* ---- spans.c ---- */

/* From now on, an end with no begin is no mistake. */
WISPI_INTERNAL void wispi_excuse_ends(void);
/* On a visit: adds a frame, and starts its begin unless the key is zero or it is lost. Then the
 * frame gets the other key, and this returns false. */
WISPI_INTERNAL bool wispi_open_span(uint32_t key, uint32_t skipped_key, int32_t room);
/* As wispi_enter and then wispi_open_span. Unless it returns WISPI_TOKEN_NONE, which it does if
 * nothing is recorded, wispi_finish_begin must follow. */
WISPI_INTERNAL uint32_t wispi_start_begin(wisp_site *site, bool scoped, int32_t room);
WISPI_INTERNAL uint32_t wispi_finish_begin(uint32_t token);
/* As wispi_enter, for an end. Gives the innermost frame, or NULL also if the begin had none. */
WISPI_INTERNAL wispi_active_span *wispi_enter_to_end(void);
/* On a visit: ends the span with this key, if it is open, after those inside it. */
WISPI_INTERNAL void wispi_close_span(uint32_t key);

/* ---- sending.c ---- */

/* These send the full chunks, and the names that they need. The first two are called with the lock
 * and `is_flushing`, and let go of the lock meanwhile. */
WISPI_INTERNAL int wispi_drain(void);
WISPI_INTERNAL int wispi_send_header(void);
WISPI_INTERNAL int wispi_send_chunks(void);

#endif
