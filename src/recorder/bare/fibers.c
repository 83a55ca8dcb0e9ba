/* An RTOS's tasks. One that is not running waits on a shelf, with its frames. A switch always
 * applies to the core's own track, so that a handler may make it. */
#include "recorder/bare/board.h"

typedef struct wispi_fiber {
    uint64_t id;        /* Of a core's own stack: the core. */
    uint32_t number;    /* Zero for a core's own stack. */
    uint32_t listed_in; /* The serial of the last chunk that listed its spans. */
    uint16_t overflow, suppressed;
    uint16_t size; /* Of its frames, while it is on a shelf. The bottom's key follows them. */
    bool is_named, has_ended;
} wispi_fiber;

/* These mean something only while the core's track runs a fiber. */
static wispi_fiber wispi_running[WISP_CORES];
static uint64_t wispi_running_since[WISP_CORES];

/* A shelf is a slot with no chunk. Its `sent` is the bytes in use. */
WISPI_INLINE wispi_fiber *wispi_on_shelf(wispi_head *shelf, uint32_t at)
{
    return (wispi_fiber *)wispi_offset(wispi_chunk_in(shelf),
                                       (uint32_t)sizeof(wispi_chunk_header) + at);
}

WISPI_INLINE uint32_t wispi_shelved_size(const wispi_fiber *fiber)
{
    return ((uint32_t)sizeof *fiber + fiber->size + 4 + 7) & ~7u;
}

/* Id zero is the calling core's own stack. */
WISPI_PRIVATE wispi_fiber *wispi_find_shelved(uint64_t id, wispi_head **shelf)
{
    uint32_t at;
    for (*shelf = wispi_board.first; *shelf != wispi_board.end; *shelf = wispi_next_slot(*shelf)) {
        for (at = 0; (*shelf)->use == WISPI_FIBERS && at < (*shelf)->sent;) {
            wispi_fiber *fiber = wispi_on_shelf(*shelf, at);
            if (id ? fiber->number && fiber->id == id : !fiber->number && fiber->id == WISP_CORE())
                return fiber;
            at += wispi_shelved_size(fiber);
        }
    }
    return NULL;
}

WISPI_PRIVATE void wispi_unshelve(wispi_head *shelf, wispi_fiber *fiber)
{
    uint32_t size = wispi_shelved_size(fiber);
    shelf->sent -= size;
    wispi_copy_words(fiber, wispi_offset(fiber, size),
                     (uint32_t)((char *)wispi_on_shelf(shelf, shelf->sent) - (char *)fiber));
}

/* With no room, the fiber is forgotten, and is a new one when it next runs. */
WISPI_PRIVATE wispi_fiber *wispi_shelve(const wispi_fiber *fiber, const wispi_active_span *frames)
{
    uint32_t size = wispi_shelved_size(fiber);
    uint32_t most =
        wispi_board.slot_size - WISPI_SLOT_HEAD - (uint32_t)sizeof(wispi_chunk_header) - size;
    wispi_head *shelf = wispi_board.first;
    wispi_fiber *place;
    while (shelf != wispi_board.end && (shelf->use != WISPI_FIBERS || shelf->sent > most))
        shelf = wispi_next_slot(shelf);
    if (shelf == wispi_board.end && !(shelf = wispi_keep_slot(WISPI_FIBERS))) {
        wispi_count_lost();
        wispi_excuse_ends();
        return NULL;
    }
    place = wispi_on_shelf(shelf, shelf->sent);
    shelf->sent += size;
    *place = *fiber;
    wispi_copy_words(place + 1, frames, fiber->size + 4u);
    return place;
}

WISPI_PRIVATE void wispi_list_running(void)
{
    wispi_head *head = wispi_board.track->head;
    wispi_fiber *fiber = wispi_running + WISP_CORE();
    wispi_start_event(head, WISPI_ON_FIBER, 0, fiber->number);
    wispi_add_uint(fiber->id);
    wispi_add_uint(wispi_board.now - wispi_running_since[WISP_CORE()]);
    wispi_finish_event();
    wispi_list_spans(wispi_top_of(head));
    wispi_chunk_in(head)->holds = WISPI_HOLDS_FIBERS;
    fiber->listed_in = wispi_chunk_in(head)->serial;
}

static const wispi_active_span wispi_no_frames = {WISPI_KEY_BOTTOM, 0, 0};

/* What a chunk that begins on a fiber starts with. */
WISPI_PRIVATE WISPI_SMALL void wispi_list_fiber(void)
{
    wispi_head *shelf;
    const wispi_fiber *own = wispi_find_shelved(0, &shelf);
    wispi_list_spans(own ? (const wispi_active_span *)(own + 1) : &wispi_no_frames);
    wispi_list_running();
}

WISPI_PRIVATE void wispi_make_fiber(wispi_fiber *fiber, uint64_t id)
{
    wispi_copy_words(fiber, NULL, sizeof *fiber);
    fiber->id = id ? id : WISP_CORE();
    fiber->number = id ? ++wispi_board.fibers : 0;
}

/* Leaves the track with no frames. Returns the fiber's number if it has ended. */
WISPI_PRIVATE uint32_t wispi_put_away(wispi_track *track)
{
    wispi_fiber *left = wispi_running + WISP_CORE();
    if (!track->fiber)
        wispi_make_fiber(left, 0);
    left->overflow = (uint16_t)track->overflow;
    left->suppressed = (uint16_t)track->suppressed;
    left->size = (uint16_t)wispi_frame_bytes(track->head);
    if (!left->has_ended)
        (void)wispi_shelve(left, wispi_top_of(track->head));
    track->head->limit += left->size;
    return left->has_ended ? left->number : 0;
}

/* Returns how many of its spans are in the trace. Frames that find no room are lost. */
WISPI_PRIVATE uint32_t wispi_bring_back(wispi_track *track, uint64_t id, int32_t room)
{
    wispi_head *head = track->head, *shelf;
    wispi_fiber *fiber = wispi_running + WISP_CORE(), *shelved = wispi_find_shelved(id, &shelf);
    const wispi_active_span *frame;
    uint32_t depth = 0;
    if (shelved)
        *fiber = *shelved;
    else
        wispi_make_fiber(fiber, id);
    track->fiber = fiber->number;
    track->overflow = fiber->overflow;
    track->suppressed = fiber->suppressed;
    wispi_running_since[WISP_CORE()] = wispi_board.now;
    if (!shelved)
        return 0;
    if (wispi_room(head) >= room) {
        head->limit -= fiber->size;
        wispi_copy_words(wispi_top_of(head), shelved + 1, fiber->size);
    } else {
        track->overflow += fiber->size / (uint32_t)sizeof *frame;
        wispi_count_lost();
    }
    wispi_unshelve(shelf, shelved);
    for (frame = wispi_top_of(head); frame->key != WISPI_KEY_BOTTOM; frame++)
        depth += frame->key >= WISPI_FIRST_ID;
    return depth;
}

/* Room is made first, so that a new chunk tells of the stacks as they were. */
WISPI_PRIVATE void wispi_switch_to(wispi_track *track, uint64_t id)
{
    enum { room_for_events = 64 }; /* The switch, and an empty listing. */
    const wispi_fiber *running = wispi_running + WISP_CORE();
    wispi_head *shelf;
    const wispi_fiber *next = wispi_find_shelved(id, &shelf);
    int32_t room = room_for_events + (next ? next->size : 0);
    uint32_t ended, depth;
    (void)wispi_make_room(room - (track->head ? (int32_t)wispi_frame_bytes(track->head) : 0));
    if (!track->head) {
        wispi_count_lost();
        return;
    }
    ended = wispi_put_away(track);
    depth = wispi_bring_back(track, id, room);
    (void)wispi_start_counted(WISPI_FIBER, track->fiber, -WISPI_END_SLACK);
    wispi_chunk_in(track->head)->holds = WISPI_HOLDS_FIBERS;
    wispi_add_uint(depth);
    if (id && !running->is_named)
        wispi_add_uint(id);
    wispi_finish_event();
    /* What earlier chunks said of the fiber may never reach a reader. */
    if (id && depth && running->listed_in != wispi_chunk_in(track->head)->serial)
        wispi_list_running();
    if (ended)
        (void)wispi_put(WISPI_FIBER_END, ended, NULL, 0);
}

WISP_API WISPI_SMALL void wisp_fiber_switch(uint64_t id)
{
    wispi_track *track = wispi_enter(WISPI_OWN);
    const wispi_fiber *running = wispi_running + WISP_CORE();
    if (!track)
        return;
    wispi_board.list_fiber = wispi_list_fiber;
    if (track->fiber ? running->id != id || running->has_ended : id != 0)
        wispi_switch_to(track, id);
    wispi_leave();
}

WISPI_PRIVATE wispi_fiber *wispi_find_running(uint64_t id)
{
    size_t core;
    for (core = 0; core < WISP_CORES; core++)
        if (wispi_board.tracks[2 * core].fiber && wispi_running[core].id == id &&
            !wispi_running[core].has_ended)
            return wispi_running + core;
    return NULL;
}

/* A name goes among the names, which a ring keeps and a stream repeats. */
WISPI_INTERNAL WISPI_SMALL void wispi_deliver_fiber(uint32_t kind, uint64_t id,
                                                    const wispi_value *values, uint32_t count)
{
    wispi_head *shelf = NULL;
    wispi_fiber *fiber, added;
    if (!id || !wispi_enter(WISPI_OWN))
        return;
    fiber = wispi_find_running(id);
    fiber = fiber ? fiber : wispi_find_shelved(id, &shelf);
    if (kind == WISPI_FIBER_NAME) {
        if (!fiber) {
            wispi_make_fiber(&added, id);
            fiber = wispi_shelve(&added, &wispi_no_frames);
        }
        if (fiber && wispi_put(WISPI_FIBER_LABEL, fiber->number, values, count))
            fiber->is_named = true;
    } else if (fiber && shelf) {
        uint32_t number = fiber->number;
        wispi_unshelve(shelf, fiber);
        (void)wispi_put(WISPI_FIBER_END, number, NULL, 0);
    } else if (fiber) {
        fiber->has_ended = true;
    }
    wispi_leave();
}
