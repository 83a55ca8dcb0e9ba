/* Traced functions. A function's site is its address, so it needs no name and no table. */
#include "recorder/bare/board.h"

/* More spans than this, left open by one call, are taken to be forgotten. */
enum { WISPI_MAX_OUTLIVING = 8 };

WISPI_INLINE uint32_t wispi_call_key(uintptr_t function)
{
    return ((uint32_t)function | 1) + WISPI_FIRST_ADDRESS_SITE;
}

/* Ends the span that has this many frames above it. Their spans go on, as further pieces. */
WISPI_PRIVATE WISPI_SMALL void wispi_end_below(uint32_t between)
{
    const wispi_track *track = wispi_board.track;
    wispi_active_span *frame = wispi_top_of(track->head);
    bool is_recorded = frame[between].key >= WISPI_FIRST_ID;
    uint32_t above = 0, i;
    for (i = 0; i < between; i++)
        above += frame[i].key >= WISPI_FIRST_ID;
    if (is_recorded && wispi_start_counted(WISPI_END, 0, -8)) {
        if (above) {
            wispi_add_uint(WISPI_ENDED_BELOW);
            wispi_add_uint(above);
        }
        wispi_finish_event();
    }
    for (frame = wispi_top_of(track->head) + between; between--; frame--) {
        *frame = frame[-1];
        if (is_recorded) {
            frame->low = (uint32_t)wispi_board.now;
            frame->high = (uint32_t)(wispi_board.now >> 32) + 1;
        }
    }
    track->head->limit += sizeof *frame;
}

/* A WISP_END in a traced function may end a span from before the call. */
WISPI_PRIVATE WISPI_SMALL bool wispi_end_below_calls(void)
{
    const wispi_active_span *top = wispi_top_of(wispi_board.track->head);
    uint32_t calls = 0;
    while (wispi_is_call(top[calls].key) && calls < WISPI_MAX_CARRIED)
        calls++;
    if (top[calls].key & 1 && top[calls].key != WISPI_KEY_SKIPPED)
        return false;
    wispi_end_below(calls);
    return true;
}

WISPI_PRIVATE WISPI_SMALL void wispi_enter_call_slow(uint32_t key)
{
    const wispi_track *track = wispi_enter(WISPI_RUNNING);
    if (!track)
        return;
    wispi_board.end_below_calls = wispi_end_below_calls;
    if (wispi_open_span(wispi_awake > 1 && !track->suppressed ? key : 0, WISPI_KEY_HIDDEN_CALL, 0))
        wispi_finish_event();
    wispi_leave();
}

/* A long begin of ten bytes, with its varints padded. */
WISPI_INLINE bool wispi_try_call(uint32_t key)
{
    enum { size = 10 };
    uint32_t index = wispi_running_track(), delta;
    wispi_head *head = wispi_linked[index];
    wispi_track *track = wispi_board.tracks + index;
    wispi_half *out = (wispi_half *)wispi_offset(head->at, 0);
    if (head->at >= head->limit || track->suppressed || !wispi_board.end_below_calls ||
        !wispi_try_push(head, head->limit, &delta))
        return false;
    wispi_top_of(head)->key = key;
    out[0] = size / 2 << 8 | WISPI_BEGIN << 2 | 3;
    out[1] = (uint16_t)(0x80 | (delta & 0x7f) | delta >> 7 << 8);
    out[2] = (uint16_t)(0x8080 | (key & 0x7f) | key >> 7 << 8);
    out[3] = (uint16_t)(0x8080 | (key >> 14 & 0x7f) | key >> 21 << 8);
    out[4] = (uint16_t)(key >> 28);
    track->seen += 12 * (size - 4); /* So that it counts as one short begin. */
    WISPI_BARRIER();
    head->at += size;
    return true;
}

/* Returns whether the slow path must take it. A call made by Wisp itself is ignored: the clock
 * may be a traced function. */
WISPI_INLINE bool wispi_hook(uint32_t key, bool enters)
{
    uint32_t mask = WISP_MASK_INTERRUPTS();
    volatile uint8_t *inside = wispi_board.inside + WISP_CORE();
    bool is_left = !*inside;
    if (is_left) {
        *inside = WISPI_IN_HOOK;
        is_left = enters ? !wispi_try_call(key) : !wispi_try_end(key, 1);
        *inside = 0;
    }
    WISP_RESTORE_INTERRUPTS(mask);
    return is_left;
}

WISP_API void wispi_enter_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                               uintptr_t stack)
{
    (void)call_site, (void)place, (void)stack;
    if (wispi_hook(wispi_call_key(function), true))
        wispi_enter_call_slow(wispi_call_key(function));
}

WISPI_PRIVATE WISPI_SMALL void wispi_exit_call_slow(uint32_t key)
{
    const wispi_active_span *top = wispi_enter_to_end(), *frame = top;
    bool has_jumped = false;
    if (!top)
        return;
    for (;
         frame->key != key && frame->key != WISPI_KEY_HIDDEN_CALL && frame->key != WISPI_KEY_BOTTOM;
         frame++)
        has_jumped = has_jumped || (frame->key & 1 && frame->key != WISPI_KEY_SKIPPED);
    if (frame->key != WISPI_KEY_BOTTOM && (has_jumped || frame - top > WISPI_MAX_OUTLIVING))
        wispi_close_span(frame->key);
    else if (frame->key != WISPI_KEY_BOTTOM)
        wispi_end_below((uint32_t)(frame - top));
    wispi_leave();
}

WISP_API void wispi_exit_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                              uintptr_t stack)
{
    (void)call_site, (void)place, (void)stack;
    if (wispi_hook(wispi_call_key(function), false))
        wispi_exit_call_slow(wispi_call_key(function));
}

WISPI_PRIVATE WISPI_SMALL void wispi_change_suppression(bool suppress)
{
    wispi_track *track = wispi_enter(WISPI_RUNNING);
    if (!track)
        return;
    if (suppress)
        track->suppressed++;
    else if (track->suppressed)
        track->suppressed--;
    wispi_unlock();
}

WISP_API void wisp_suppress_calls(void)
{
    wispi_change_suppression(true);
}

WISP_API void wisp_allow_calls(void)
{
    wispi_change_suppression(false);
}
