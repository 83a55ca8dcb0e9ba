/* Moves a track from slot to slot, and counts its events. */
#include "recorder/bare/board.h"

/* The most bytes of a listed span, and what a listing leaves for the events after it. */
enum { WISPI_LISTED_SIZE = 20, WISPI_AFTER_LISTING = 96 };

WISPI_INTERNAL WISPI_SMALL void wispi_count_lost(void)
{
    wispi_board.file->lost++;
}

WISPI_INTERNAL WISPI_SMALL void wispi_list_spans(const wispi_active_span *top)
{
    wispi_head *head = wispi_board.track->head;
    const wispi_active_span *frame, *past_listed = top;
    uint32_t depth = 0, listed = 0;
    int32_t room = wispi_room(head) - WISPI_AFTER_LISTING; /* It may take half of this. */
    for (frame = top; frame->key != WISPI_KEY_BOTTOM; frame++) {
        if (frame->key < WISPI_FIRST_ID)
            continue;
        depth++;
        if ((room -= 2 * WISPI_LISTED_SIZE) > 0 && listed < WISPI_LISTED_SPANS) {
            listed++;
            past_listed = frame + 1;
        }
    }
    wispi_start_event(head, WISPI_DEPTH, 0, 0);
    wispi_add_uint(depth);
    wispi_add_uint(listed);
    wispi_finish_event();
    for (frame = past_listed; frame-- != top;) {
        if (frame->key < WISPI_FIRST_ID)
            continue;
        wispi_start_event(head, WISPI_OPEN_SPAN, 0, frame->key);
        wispi_add_uint(wispi_board.now - ((uint64_t)(frame->high - 1) << 32 | frame->low));
        wispi_finish_event();
    }
}

WISPI_INTERNAL WISPI_SMALL void wispi_close_chunk(wispi_track *track)
{
    if (!track->head)
        return;
    wispi_chunk_in(track->head)->cursor = (uint64_t)track->count << 32;
    track->head->use = WISPI_FULL;
    track->events += track->count;
    wispi_board.file->events += track->count;
    track->count = 0;
    track->full++;
}

WISPI_INTERNAL WISPI_SMALL void wispi_rotate(bool must)
{
    wispi_board_state *board = &wispi_board;
    wispi_track *track = board->track;
    wispi_head *last = track->head, *head = wispi_take_slot(WISPI_OPEN);
    board->must_flush = board->flushes_itself;
    if (!head && !(must && last))
        return;
    wispi_close_chunk(track);
    if (!head) {
        head = last;
        head->use = WISPI_OPEN;
        track->full--;
    } else if (last) {
        head->limit -= wispi_frame_bytes(last);
        wispi_copy_words(wispi_top_of(head), wispi_top_of(last), wispi_frame_bytes(last));
    }
    track->head = head;
    track->tick = board->now;
    track->reading = board->reading;
    wispi_open_chunk(head, track->index + 1, track->sequence++, track->events);
    if (track->fiber)
        board->list_fiber();
    else
        wispi_list_spans(wispi_top_of(head));
}

WISPI_INTERNAL WISPI_SMALL bool wispi_make_room(int32_t room)
{
    const wispi_track *track = wispi_board.track;
    if (!track->head || wispi_room(track->head) < room)
        wispi_rotate(true);
    return track->head && wispi_room(track->head) >= room;
}

WISPI_INTERNAL WISPI_SMALL bool wispi_start_counted(uint32_t kind, uint32_t site, int32_t room)
{
    wispi_board_state *board = &wispi_board;
    wispi_track *track = board->track;
    if (!wispi_make_room(room)) {
        wispi_count_lost();
        return false;
    }
    wispi_start_event(track->head, kind, board->now - track->tick, site);
    track->tick = board->now;
    track->reading = board->reading;
    track->count++;
    return true;
}

WISPI_INTERNAL WISPI_SMALL bool wispi_put(uint32_t kind, uint32_t site, const wispi_value *values,
                                          uint32_t count)
{
    int32_t room = wispi_values_bound(values, count);
    if (kind >= WISPI_PROCESS ? !wispi_start_name(kind, site, room)
                              : !wispi_start_counted(kind, site, room))
        return false;
    if (wispi_is_fiber_event(kind))
        wispi_chunk_in(wispi_board.written)->holds = WISPI_HOLDS_FIBERS;
    wispi_add_values(values, count);
    wispi_finish_event();
    return true;
}
