/* The way into and out of the slow path: the lock, the clock, and what the inlined path did. */
#include "recorder/bare/board.h"

#ifndef WISPI_SINGLE_HEADER
wispi_board_state wispi_board;
#endif

/* It has no room, and its only frame is the bottom. */
static struct wispi_dead_end {
    wispi_head head;
    unsigned char slack[WISPI_END_SLACK - sizeof(wispi_head)];
    uint32_t key;
} wispi_dead_end = {
    {0, 0, wispi_dead_end.slack, (unsigned char *)&wispi_dead_end, 0, 0}, {0}, WISPI_KEY_BOTTOM};

#if WISP_CORES == 1
wispi_head *wispi_linked[] = {&wispi_dead_end.head, &wispi_dead_end.head};
#else
wispi_head *wispi_linked[] = {&wispi_dead_end.head, &wispi_dead_end.head, &wispi_dead_end.head,
                              &wispi_dead_end.head};
#endif

WISPI_PRIVATE uint64_t wispi_no_clock(void *context)
{
    (void)context;
    return 0;
}

uint64_t (*wispi_clock)(void *context) = wispi_no_clock;
void *wispi_context;
volatile uint8_t wispi_awake;

WISPI_INLINE void wispi_fence(void)
{
    if (WISP_CORES > 1)
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* Peterson's algorithm, which needs only loads and stores. */
WISPI_INLINE void wispi_exclude_other(uint32_t core)
{
    wispi_fence();
    wispi_board.last_comer = (uint8_t)core;
    wispi_fence();
    while (wispi_board.inside[WISP_CORES - 1 - core] == WISPI_IN_LOCK &&
           wispi_board.last_comer == core)
        continue;
    wispi_fence();
}

WISPI_INTERNAL WISPI_SMALL bool wispi_lock(void)
{
    uint32_t mask = WISP_MASK_INTERRUPTS(), core = WISP_CORE();
    if (wispi_board.inside[core]) {
        WISP_RESTORE_INTERRUPTS(mask);
        return false;
    }
    wispi_board.inside[core] = WISPI_IN_LOCK;
    if (WISP_CORES > 1)
        wispi_exclude_other(core);
    wispi_board.interrupt_mask = mask;
    return true;
}

WISPI_INTERNAL WISPI_SMALL void wispi_unlock(void)
{
    uint32_t mask = wispi_board.interrupt_mask;
    wispi_fence();
    wispi_board.inside[WISP_CORE()] = 0;
    WISP_RESTORE_INTERRUPTS(mask);
}

WISPI_INTERNAL void wispi_unlink_all(void)
{
    size_t i;
    for (i = 0; i < WISPI_COUNT(wispi_linked); i++)
        wispi_linked[i] = &wispi_dead_end.head;
}

/* The inlined path never passes the wrap of a narrow counter, nor a whole lap of a wide one. So the
 * time goes on from the latest event of any track, which another core may be adding to. */
WISPI_PRIVATE WISPI_SMALL void wispi_follow_track(const wispi_track *track)
{
    wispi_board_state *board = &wispi_board;
    uint32_t last;
    uint64_t tick;
    if (!track->head)
        return;
    last = WISPI_LOAD(&track->head->last);
    tick = track->tick + (last - track->reading);
    if (tick > board->now) {
        board->now = tick;
        board->reading = last;
    } else if ((board->reading - last) >> WISPI_END_DELTA_BITS) {
        /* After a whole lap with no event, the inlined path would see a short delta. */
        wispi_linked[track->index] = &wispi_dead_end.head;
    }
}

WISPI_INTERNAL WISPI_SMALL void wispi_read_clock(void)
{
    uint64_t reading;
    size_t i;
    for (i = 0; i < WISPI_COUNT(wispi_board.tracks); i++)
        wispi_follow_track(wispi_board.tracks + i);
    reading = wispi_clock(wispi_context);
    wispi_board.reading = (uint32_t)reading;
    wispi_board.now += (reading - wispi_board.now) & wispi_board.mask;
}

/* A begin adds 4 bytes and a frame, and an end adds 2 and takes one away. So each adds 36. */
WISPI_INLINE uint32_t wispi_progress(const wispi_head *head)
{
    return 12 * (uint32_t)(uintptr_t)head->at + (uint32_t)(uintptr_t)head->limit;
}

WISPI_INTERNAL WISPI_SMALL void wispi_catch_up(wispi_track *track)
{
    enum { one_ninth = 0x38e38e39 }; /* Modulo 2^32, since there may be no divider. */
    const wispi_head *head = track->head;
    uint32_t progress;
    wispi_active_span *frame;
    if (!head)
        return;
    progress = wispi_progress(head);
    track->count += (progress - track->seen) / 4 * one_ninth;
    track->seen = progress;
    for (frame = wispi_top_of(head); frame->key != WISPI_KEY_BOTTOM && !frame->high; frame++) {
        uint64_t start = track->tick + (frame->low - track->reading);
        frame->low = (uint32_t)start;
        frame->high = (uint32_t)(start >> 32) + 1;
    }
    track->tick += head->last - track->reading;
    track->reading = head->last;
}

WISPI_INTERNAL WISPI_SMALL wispi_track *wispi_enter(uint32_t which)
{
    wispi_track *track;
    uint32_t index;
    if (!wispi_lock())
        return NULL;
    if (!wispi_awake) {
        wispi_unlock();
        return NULL;
    }
    index = which == WISPI_RUNNING ? wispi_running_track() : 2 * WISP_CORE() + which;
    wispi_board.track = track = wispi_board.tracks + index;
    track->index = index;
    wispi_catch_up(track);
    wispi_read_clock();
    return track;
}

WISPI_INTERNAL WISPI_SMALL void wispi_leave(void)
{
    wispi_board_state *board = &wispi_board;
    wispi_track *track = board->track;
    wispi_head *head = track->head;
    bool sends = board->must_flush && !board->is_flushing;
    if (head) {
        track->seen = wispi_progress(head);
        head->last = track->reading;
        wispi_linked[track->index] = wispi_awake > 1 && !track->overflow &&
                                             !wispi_is_too_deep(head) &&
                                             (uint32_t)track->tick == (uint32_t)board->now
                                         ? head
                                         : &wispi_dead_end.head;
    }
    /* A handler or a critical section must not wait for the line: the next event outside does. */
    if (sends && (board->interrupt_mask || WISP_IN_INTERRUPT())) {
        wispi_linked[track->index & ~1u] = &wispi_dead_end.head;
        sends = false;
    }
    wispi_unlock();
    if (sends)
        (void)wispi_send_chunks();
}
