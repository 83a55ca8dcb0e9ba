#include "chrome/arrows.h"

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

WISPI_INTERNAL void wispi_arrows_begin(wispi_arrows *arrows, const wispi_trace *trace,
                                       wispi_tipped_output *write, void *context)
{
    memset(arrows, 0, sizeof *arrows);
    arrows->trace = trace;
    arrows->write = write;
    arrows->context = context;
}

WISPI_INTERNAL void wispi_arrows_survey(wispi_arrows *arrows, const wispi_event *event,
                                        bool is_shown)
{
    wispi_tags tags = {0, 0, 0};
    arrows->place += is_shown;
    if (!event)
        return;
    if (!arrows->flows.trace)
        wispi_flows_begin(&arrows->flows, arrows->trace);
    tags.stamp = is_shown && event->span ? arrows->place : 0;
    wispi_flows_event(&arrows->flows, event, tags);
}

WISPI_INTERNAL uint64_t wispi_arrows_plan(wispi_arrows *arrows, wispi_range range, uint64_t most)
{
    uint64_t found = 0;
    size_t i;
    wispi_flows_finish(&arrows->flows);
    for (i = 1; i < arrows->flows.edges.count; i++) {
        const wispi_edge *edge = wispi_edge_at(&arrows->flows, i);
        const wispi_point *from = wispi_point_at(&arrows->flows, edge->from);
        const wispi_point *to = wispi_point_at(&arrows->flows, edge->to);
        wispi_arrow arrow = {edge->name, edge->kind, false, false};
        if (!from->stamp || !to->stamp || from->time < range.from || to->time > range.to ||
            ++found > most)
            continue;
        wispi_heap_push(&arrows->plan, from->stamp, false, arrows->all.count);
        wispi_heap_push(&arrows->plan, to->stamp, true, arrows->all.count);
        *WISPI_PUSH(wispi_arrow, arrows->all) = arrow;
    }
    wispi_flows_free(&arrows->flows);
    arrows->place = 0;
    return found - arrows->all.count;
}

WISPI_PRIVATE void wispi_ready_tip(wispi_arrows *arrows, const wispi_ranked *planned)
{
    wispi_arrow *arrow = WISPI_AT(wispi_arrow, arrows->all, planned->item);
    const char *category = arrow->kind == WISPI_SEND ? "queue" : "data";
    wispi_tip *tip;
    arrow->is_left_out |= planned->tie && !arrow->has_tail;
    if (arrow->is_left_out)
        return;
    arrow->has_tail = true;
    tip = WISPI_PUSH(wispi_tip, arrows->ready);
    tip->id = planned->item + 1;
    tip->name = arrow->name;
    tip->category = arrow->kind == WISPI_WAKE ? "wake" : category;
    tip->is_head = planned->tie != 0;
}

/* False if the event must wait. */
WISPI_PRIVATE bool wispi_try_event(wispi_arrows *arrows, const wispi_event *event, size_t first,
                                   size_t end, bool is_forced)
{
    const wispi_ranked *tips = (const wispi_ranked *)arrows->tips.items;
    bool is_held = wispi_map_get(&arrows->held_tracks, event->track) != 0;
    size_t i;
    for (i = first; i < end && !is_held; i++)
        is_held = tips[i].tie && !WISPI_AT(wispi_arrow, arrows->all, tips[i].item)->has_tail;
    if (is_held && !is_forced) {
        *wispi_map_at(&arrows->held_tracks, event->track) = 1;
        return false;
    }
    arrows->ready.count = 0;
    for (i = first; i < end; i++)
        wispi_ready_tip(arrows, tips + i);
    arrows->write(arrows->context, event, (const wispi_tip *)arrows->ready.items,
                  arrows->ready.count);
    return true;
}

WISPI_PRIVATE void wispi_release_events(wispi_arrows *arrows)
{
    int tries;
    for (tries = 1; arrows->held.count; tries++) {
        size_t kept = 0, i;
        wispi_map_free(&arrows->held_tracks);
        for (i = 0; i < arrows->held.count; i++) {
            wispi_held_event held = *WISPI_AT(wispi_held_event, arrows->held, i);
            held.event.span = &held.span;
            held.event.values.at = WISPI_AT(const unsigned char, arrows->held_bytes, held.values);
            held.event.values.end = held.event.values.at + held.size;
            if (!wispi_try_event(arrows, &held.event, held.first_tip, held.end_tip,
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

WISPI_INTERNAL void wispi_arrows_event(wispi_arrows *arrows, const wispi_event *event)
{
    size_t first;
    if (!arrows->all.count) {
        arrows->write(arrows->context, event, NULL, 0);
        return;
    }
    if (event->time != arrows->instant)
        wispi_release_events(arrows);
    arrows->instant = event->time;
    arrows->place++;
    first = arrows->tips.count;
    while (arrows->plan.count && wispi_heap_top(&arrows->plan)->rank == arrows->place)
        *WISPI_PUSH(wispi_ranked, arrows->tips) = wispi_heap_pop(&arrows->plan);
    if (!wispi_try_event(arrows, event, first, arrows->tips.count, false))
        wispi_hold_event(arrows, event, first);
}

WISPI_INTERNAL void wispi_arrows_end(wispi_arrows *arrows)
{
    wispi_release_events(arrows);
    wispi_array_free(&arrows->all);
    wispi_array_free(&arrows->plan);
    wispi_array_free(&arrows->tips);
    wispi_array_free(&arrows->ready);
    wispi_array_free(&arrows->held);
    wispi_array_free(&arrows->held_bytes);
    wispi_map_free(&arrows->held_tracks);
}
