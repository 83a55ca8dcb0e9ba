/* Begins and ends that the inlined path could not take. */
#include "recorder/bare/board.h"

/* An end frees more than it takes, so it may go into the slack. */
enum { WISPI_ROOM_FOR_END = -16 };

static bool wispi_missed_begins;

WISPI_INTERNAL void wispi_excuse_ends(void)
{
    wispi_missed_begins = true;
}

WISPI_INTERNAL WISPI_SMALL bool wispi_open_span(uint32_t key, uint32_t skipped_key, int32_t room)
{
    wispi_track *track = wispi_board.track;
    wispi_active_span *frame;
    if (track->overflow || !wispi_make_room(1) || wispi_is_too_deep(track->head)) {
        track->overflow++;
        if (key) {
            wispi_count_lost();
            wispi_count_lost();
        }
        return false;
    }
    key = key && wispi_start_counted(WISPI_BEGIN, key, room) ? key : skipped_key;
    track->head->limit -= sizeof *frame;
    frame = wispi_top_of(track->head);
    frame->key = key;
    frame->low = (uint32_t)wispi_board.now;
    frame->high = (uint32_t)(wispi_board.now >> 32) + 1;
    return key != skipped_key;
}

WISPI_INTERNAL WISPI_SMALL uint32_t wispi_start_begin(wisp_site *site, bool scoped, int32_t room)
{
    uint32_t id;
    if (!wispi_enter(WISPI_RUNNING)) {
        wispi_missed_begins |= !scoped;
        return WISPI_TOKEN_NONE;
    }
    id = site && wispi_is_on(site) ? wispi_define(site) : 0;
    return wispi_open_span(id, scoped ? WISPI_KEY_SKIPPED_SCOPE : WISPI_KEY_SKIPPED, room)
               ? id
               : (uint32_t)WISPI_TOKEN_SKIPPED;
}

WISPI_INTERNAL uint32_t wispi_finish_begin(uint32_t token)
{
    if (token >= WISPI_FIRST_ID)
        wispi_finish_event();
    if (token != WISPI_TOKEN_NONE)
        wispi_leave();
    return token;
}

WISP_API WISPI_SMALL uint32_t wispi_begin_slow(wisp_site *site)
{
    return wispi_finish_begin(wispi_start_begin(site, site->flags & WISPI_SITE_SCOPED, 0));
}

WISP_API WISPI_SMALL uint32_t wispi_skip(int scoped)
{
    return wispi_finish_begin(wispi_start_begin(NULL, scoped, 0));
}

WISPI_INTERNAL WISPI_SMALL wispi_active_span *wispi_enter_to_end(void)
{
    wispi_track *track = wispi_enter(WISPI_RUNNING);
    if (!track)
        return NULL;
    if (track->head && !track->overflow)
        return wispi_top_of(track->head);
    track->overflow -= track->overflow != 0;
    wispi_unlock();
    return NULL;
}

WISPI_INTERNAL WISPI_SMALL void wispi_close_span(uint32_t key)
{
    const wispi_track *track = wispi_board.track;
    const wispi_active_span *frame = wispi_top_of(track->head);
    uint32_t inner;
    for (; frame->key != key; frame++)
        if (frame->key == WISPI_KEY_BOTTOM)
            return;
    do {
        inner = wispi_top_of(track->head)->key;
        if (inner >= WISPI_FIRST_ID && wispi_start_counted(WISPI_END, 0, WISPI_ROOM_FOR_END)) {
            if (inner != key)
                wispi_add_uint(inner >= WISPI_FIRST_ADDRESS_SITE ? WISPI_ENDED_UNWOUND
                                                                 : WISPI_ENDED_FORGOTTEN);
            wispi_finish_event();
        }
        track->head->limit += sizeof *frame;
    } while (inner != key);
}

WISP_API WISPI_SMALL void wispi_end_slow(wisp_site *where)
{
    const wispi_active_span *frame = wispi_enter_to_end();
    if (!frame)
        return;
    if (!(frame->key & 1) || frame->key == WISPI_KEY_SKIPPED)
        wispi_close_span(frame->key);
    else if (!(wispi_board.end_below_calls && wispi_board.end_below_calls()) &&
             !(wispi_missed_begins && frame->key == WISPI_KEY_BOTTOM) && wispi_define(where) &&
             wispi_start_counted(WISPI_STRAY_END, where->id, 0))
        wispi_finish_event();
    wispi_leave();
}

WISP_API WISPI_SMALL void wispi_end_scope_slow(uint32_t token)
{
    if (token == WISPI_TOKEN_NONE || !wispi_enter_to_end())
        return;
    wispi_close_span(token == WISPI_TOKEN_SKIPPED ? (uint32_t)WISPI_KEY_SKIPPED_SCOPE : token);
    wispi_leave();
}
