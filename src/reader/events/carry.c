#include "reader/events/walk.h"

WISPI_PRIVATE void wispi_end_piece(wispi_walk *walk, wispi_event *event)
{
    wispi_span *kept = WISPI_PUSH(wispi_span, walk->carried);
    size_t size;
    wispi_top(walk)->flags |= WISPI_SPAN_CARRIED;
    wispi_close_span(walk, event);
    size = (size_t)(event->values.end - event->values.at);
    *kept = *event->span;
    kept->earlier += wispi_within(walk->range, kept->start, walk->now);
    kept->details = walk->carried_details.count;
    memcpy(wispi_extend(&walk->carried_details, 1, size), event->values.at, size);
}

/* Its text and arguments go with it. Its work stays with the piece that did it. */
WISPI_PRIVATE void wispi_begin_piece(wispi_walk *walk, wispi_event *event)
{
    const wispi_span *kept = WISPI_AT(wispi_span, walk->carried, --walk->carried.count);
    const unsigned char *bytes = (const unsigned char *)walk->carried_details.items;
    wispi_bytes details = {bytes + kept->details, bytes + walk->carried_details.count};
    wispi_detail detail;
    wispi_open_span(walk, kept->site, event);
    event->span->flags = WISPI_SPAN_CONTINUED | (kept->flags & WISPI_SPAN_WAIT);
    event->span->earlier = kept->earlier;
    event->values = wispi_begin_values(details);
    while (wispi_take_detail(&details, &detail))
        if (detail.kind != WISPI_WORK)
            wispi_add_detail(&walk->details, walk->details.count, detail);
    walk->carried_details.count = kept->details;
}

WISPI_INTERNAL bool wispi_step_carrying(wispi_walk *walk, wispi_event *event)
{
    wispi_reserve(&walk->carried_details, 1);
    if (walk->to_carry > 1) {
        wispi_end_piece(walk, event);
    } else if (walk->to_carry) {
        wispi_close_span(walk, event);
    } else if (walk->carried.count) {
        wispi_begin_piece(walk, event);
    } else {
        return walk->carrying = false;
    }
    walk->to_carry -= walk->to_carry != 0;
    return true;
}
