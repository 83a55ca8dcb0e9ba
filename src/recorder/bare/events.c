/* A board's events other than fast-path spans and fibers. */
#include "recorder/bare/board.h"
#include "recorder/shared/formats.h"

enum { WISPI_FRAME_SETS = 4 };

typedef struct wispi_frame_set {
    uint64_t start; /* The open frame's tick plus one, or zero if none is being recorded. */
    const char *name;
    uint32_t begun;
} wispi_frame_set;

/* Is the innermost span recorded? */
WISPI_PRIVATE bool wispi_has_span(const wispi_track *track)
{
    const wispi_active_span *frame = track->head ? wispi_top_of(track->head) : NULL;
    while (frame && frame->key == WISPI_KEY_HIDDEN_CALL)
        frame++;
    return frame && frame->key >= WISPI_FIRST_ID && !track->overflow;
}

WISP_API WISPI_SMALL int wispi_in_span(void)
{
    bool has_span;
    if (!wispi_lock())
        return 0;
    has_span = wispi_awake && wispi_has_span(wispi_board.tracks + wispi_running_track());
    wispi_unlock();
    return has_span;
}

WISPI_PRIVATE uint32_t wispi_begin_with(wisp_site *site, const wispi_value *values, uint32_t count)
{
    uint32_t token =
        wispi_start_begin(site, site->flags & WISPI_SITE_SCOPED, wispi_values_bound(values, count));
    if (token >= WISPI_FIRST_ID)
        wispi_add_values(values, count);
    return wispi_finish_begin(token);
}

WISP_API WISPI_SMALL uint32_t wispi_begin_format(wispi_format_site *site, const char *format, ...)
{
    wispi_value values[WISP_MAX_VALUES];
    uint32_t count;
    va_list list;
    WISPI_START_VALUES(list, format);
    count = wispi_fetch(site, &list, values);
    va_end(list);
    return wispi_begin_with(&site->site, values, count);
}

WISP_API WISPI_SMALL void wisp_wait_begin(wisp_site *name, uint64_t key)
{
    wispi_value value = wispi_uint(key);
    (void)wispi_begin_with(name, &value, 1);
}

WISPI_PRIVATE bool wispi_is_wanted(const wispi_track *track, uint32_t kind, wisp_site *site)
{
    if (kind >= WISPI_ARG && kind <= WISPI_WORK)
        return wispi_has_span(track);
    return kind >= WISPI_PROCESS || kind == WISPI_ASYNC_END || kind == WISPI_ASYNC_ARG ||
           kind == WISPI_FREE || wispi_is_on(site);
}

WISPI_INTERNAL WISPI_SMALL void wispi_deliver(uint32_t kind, wisp_site *site,
                                              const wispi_value *values, uint32_t count)
{
    const wispi_track *track = wispi_enter(WISPI_RUNNING);
    uint32_t id = 0;
    if (!track)
        return;
    if (wispi_is_wanted(track, kind, site) && (!site || (id = wispi_define(site)))) {
        (void)wispi_put(kind, kind >= WISPI_PROCESS && !site ? track->index + 1 : id, values,
                        count);
    }
    wispi_leave();
}

WISPI_INTERNAL void wispi_deliver_flow(uint32_t kind, wisp_site *site, uint64_t key)
{
    wispi_value value = wispi_uint(key);
    wispi_deliver(kind, site, &value, 1);
}

WISPI_PRIVATE wispi_frame_set *wispi_frame_set_of(const wisp_site *site)
{
    static wispi_frame_set sets[WISPI_FRAME_SETS];
    wispi_frame_set *set;
    if (!wispi_board.has_frames)
        memset(sets, 0, sizeof sets);
    wispi_board.has_frames = true;
    for (set = sets; set != sets + WISPI_FRAME_SETS; set++) {
        set->name = set->name ? set->name : site->name;
        if (!strcmp(set->name, site->name))
            return set;
    }
    wispi_count_lost();
    return NULL;
}

WISPI_PRIVATE WISPI_SMALL void wispi_put_frame(wisp_site *site, bool ends, bool begins)
{
    wispi_frame_set *set;
    wispi_value values[2];
    if (!wispi_enter(WISPI_RUNNING))
        return;
    set = wispi_frame_set_of(site);
    if (set && ends && set->start && wispi_define(site)) {
        values[0] = wispi_uint(set->begun - 1);
        values[1] = wispi_uint(set->start - 1);
        (void)wispi_put(WISPI_FRAME_END, site->id, values, 2);
    }
    if (set)
        set->start = 0;
    if (set && begins) {
        values[0] = wispi_uint(set->begun++);
        if (wispi_is_on(site) && wispi_define(site) &&
            wispi_put(WISPI_FRAME_BEGIN, site->id, values, 1))
            set->start = wispi_board.now + 1;
    }
    wispi_leave();
}

WISP_API void wisp_frame(wisp_site *set)
{
    wispi_put_frame(set, true, true);
}

WISP_API void wisp_frame_begin(wisp_site *set)
{
    wispi_put_frame(set, false, true);
}

WISP_API void wisp_frame_end(wisp_site *set)
{
    wispi_put_frame(set, true, false);
}
