/* Arrows for edges and wakes. A first pass finds the events at which each begins and ends, by their
 * places in the order. */
#include "chrome/writing.h"

/* Both viewers need an arrow's tail ahead of its head, even at equal times. So a track whose head
 * comes too early is held back, and tried again this often before the arrow is left out. */
enum { WISPI_ARROW_TRIES = 64 };

typedef struct wispi_arrow {
    uint32_t name, kind;
    bool has_tail, is_left_out;
} wispi_arrow;

typedef struct wispi_held_event {
    wispi_event event;
    wispi_span span;
    size_t values, size; /* Among the held bytes. */
    size_t first_tip, end_tip;
} wispi_held_event;

WISPI_INTERNAL void wispi_chrome_survey(wispi_chrome *chrome, const wispi_event *event,
                                        bool is_shown)
{
    wispi_arrows *arrows = &chrome->arrows;
    wispi_tags tags = {0, 0, 0};
    if (!arrows->flows.trace)
        wispi_flows_begin(&arrows->flows, chrome->trace);
    arrows->place += is_shown;
    tags.stamp = is_shown && event->span ? arrows->place : 0;
    wispi_flows_event(&arrows->flows, event, tags);
}

WISPI_INTERNAL void wispi_chrome_plan_arrows(wispi_chrome *chrome, wispi_range range)
{
    wispi_arrows *arrows = &chrome->arrows;
    size_t i;
    wispi_flows_finish(&arrows->flows);
    for (i = 1; i < arrows->flows.edges.count; i++) {
        const wispi_edge *edge = wispi_edge_at(&arrows->flows, i);
        const wispi_point *from = wispi_point_at(&arrows->flows, edge->from);
        const wispi_point *to = wispi_point_at(&arrows->flows, edge->to);
        wispi_arrow arrow = {edge->name, edge->kind, false, false};
        if (!from->stamp || !to->stamp || from->time < range.from || to->time > range.to)
            continue;
        wispi_heap_push(&arrows->plan, from->stamp, false, arrows->all.count);
        wispi_heap_push(&arrows->plan, to->stamp, true, arrows->all.count);
        *WISPI_PUSH(wispi_arrow, arrows->all) = arrow;
    }
    wispi_flows_free(&arrows->flows);
    arrows->place = 0;
}

WISPI_PRIVATE void wispi_put_tip(wispi_chrome *chrome, const wispi_event *event,
                                 const wispi_ranked *tip)
{
    wispi_arrow *arrow = WISPI_AT(wispi_arrow, chrome->arrows.all, tip->item);
    const char *category = arrow->kind == WISPI_SEND ? "queue" : "data";
    arrow->is_left_out |= tip->tie && !arrow->has_tail;
    if (arrow->is_left_out)
        return;
    arrow->has_tail = true;
    wispi_open_event(chrome, tip->tie ? 'f' : 's', event->time, wispi_row_of(chrome, event));
    WISPI_PUT(chrome, ",\"name\":");
    wispi_put_name(chrome, arrow->name);
    WISPI_PUT(chrome, ",\"cat\":");
    wispi_put_string(chrome, wispi_c_string(arrow->kind == WISPI_WAKE ? "wake" : category));
    WISPI_PUT(chrome, ",\"id\":");
    wispi_put_number(chrome, tip->item + 1);
    if (tip->tie)
        WISPI_PUT(chrome, ",\"bp\":\"e\"");
    WISPI_PUT(chrome, "}");
    chrome->last_time = event->time;
}

/* Tips go inside the slice: after its begin, and before its end. False if the event must wait. */
WISPI_PRIVATE bool wispi_try_event(wispi_chrome *chrome, const wispi_event *event, size_t first,
                                   size_t end, bool is_forced)
{
    wispi_arrows *arrows = &chrome->arrows;
    const wispi_ranked *tips = (const wispi_ranked *)arrows->tips.items;
    bool is_held = wispi_map_get(&arrows->held_tracks, event->track) != 0;
    size_t i;
    for (i = first; i < end && !is_held; i++)
        is_held = tips[i].tie && !WISPI_AT(wispi_arrow, arrows->all, tips[i].item)->has_tail;
    if (is_held && !is_forced) {
        *wispi_map_at(&arrows->held_tracks, event->track) = 1;
        return false;
    }
    if (event->kind != WISPI_END)
        wispi_put_event(chrome, event);
    for (i = first; i < end; i++)
        wispi_put_tip(chrome, event, tips + i);
    if (event->kind == WISPI_END)
        wispi_put_event(chrome, event);
    return true;
}

WISPI_PRIVATE void wispi_release_events(wispi_chrome *chrome)
{
    wispi_arrows *arrows = &chrome->arrows;
    int tries;
    for (tries = 1; arrows->held.count; tries++) {
        size_t kept = 0, i;
        wispi_map_free(&arrows->held_tracks);
        for (i = 0; i < arrows->held.count; i++) {
            wispi_held_event held = *WISPI_AT(wispi_held_event, arrows->held, i);
            held.event.span = &held.span;
            held.event.values.at = WISPI_AT(const unsigned char, arrows->held_bytes, held.values);
            held.event.values.end = held.event.values.at + held.size;
            if (!wispi_try_event(chrome, &held.event, held.first_tip, held.end_tip,
                                 tries == WISPI_ARROW_TRIES))
                *WISPI_AT(wispi_held_event, arrows->held, kept++) = held;
        }
        arrows->held.count = kept;
    }
    arrows->held_bytes.count = arrows->tips.count = 0;
}

WISPI_PRIVATE void wispi_hold_event(wispi_arrows *arrows, const wispi_event *event,
                                    size_t first_tip)
{
    wispi_held_event *held = WISPI_PUSH(wispi_held_event, arrows->held);
    void *copy;
    held->event = *event;
    if (event->span)
        held->span = *event->span;
    held->values = arrows->held_bytes.count;
    held->size = (size_t)(event->values.end - event->values.at);
    held->first_tip = first_tip;
    held->end_tip = arrows->tips.count;
    copy = wispi_extend(&arrows->held_bytes, 1, held->size);
    if (held->size)
        memcpy(copy, event->values.at, held->size);
}

WISPI_INTERNAL void wispi_chrome_event(wispi_chrome *chrome, const wispi_event *event)
{
    wispi_arrows *arrows = &chrome->arrows;
    size_t first;
    if (!arrows->all.count) {
        wispi_put_event(chrome, event);
        return;
    }
    if (event->time != arrows->instant)
        wispi_release_events(chrome);
    arrows->instant = event->time;
    arrows->place++;
    first = arrows->tips.count;
    while (arrows->plan.count && wispi_heap_top(&arrows->plan)->rank == arrows->place)
        *WISPI_PUSH(wispi_ranked, arrows->tips) = wispi_heap_pop(&arrows->plan);
    if (!wispi_try_event(chrome, event, first, arrows->tips.count, false))
        wispi_hold_event(arrows, event, first);
}

WISPI_INTERNAL void wispi_close_arrows(wispi_chrome *chrome)
{
    wispi_arrows *arrows = &chrome->arrows;
    wispi_release_events(chrome);
    wispi_array_free(&arrows->all);
    wispi_array_free(&arrows->plan);
    wispi_array_free(&arrows->tips);
    wispi_array_free(&arrows->held);
    wispi_array_free(&arrows->held_bytes);
    wispi_map_free(&arrows->held_tracks);
}
