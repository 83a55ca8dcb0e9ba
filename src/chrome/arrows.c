#include "chrome/arrows.h"

/* Both viewers need an arrow's tail ahead of its head, even at equal times. So a track whose head
 * comes too early is held back, and tried again this often before the arrow is left out. */
enum { WISPI_ARROW_TRIES = 64 };

/* Tips are put in order a block of places at a time, so that the plan needs no sorting. */
enum { WISPI_BLOCK_PLACES = 32 };

/* Its tail's number in a list is twice its own plus one, and its head's is the next. */
typedef struct wispi_arrow {
    uint32_t name;
    uint32_t next_tips[2];
    uint8_t places[2]; /* Within their blocks. */
    uint8_t kind;
    uint8_t state;
} wispi_arrow;

enum { WISPI_ARROW_PLANNED, WISPI_ARROW_BEGUN, WISPI_ARROW_LEFT_OUT };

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
        wispi_flows_begin_paged(&arrows->flows, arrows->trace, arrows->pager);
    tags.stamp = is_shown && event->span ? arrows->place : 0;
    wispi_flows_event(&arrows->flows, event, tags);
}

/* Puts an end of the last arrow on its block's list. */
WISPI_PRIVATE void wispi_plan_tip(wispi_arrows *arrows, wispi_arrow *arrow, unsigned is_head,
                                  uint64_t place)
{
    size_t block = (size_t)(place / WISPI_BLOCK_PLACES);
    uint32_t *first;
    if (block >= arrows->blocks.count)
        wispi_paged_extend(&arrows->blocks, sizeof *first, block + 1 - arrows->blocks.count);
    first = WISPI_EDIT(uint32_t, arrows->blocks, block);
    arrow->places[is_head] = (uint8_t)(place % WISPI_BLOCK_PLACES);
    arrow->next_tips[is_head] = *first;
    *first = 2 * (uint32_t)arrows->all.count - 1 + is_head;
}

WISPI_INTERNAL uint64_t wispi_arrows_plan(wispi_arrows *arrows, wispi_range range, uint64_t most)
{
    uint64_t found = 0;
    size_t i;
    wispi_flows_finish(&arrows->flows);
    wispi_use_pager(&arrows->all, arrows->pager);
    wispi_use_pager(&arrows->blocks, arrows->pager);
    for (i = 1; i < arrows->flows.edges.count && wispi_trim_pager(arrows->pager); i++) {
        const wispi_edge *edge = wispi_edge_at(&arrows->flows, i);
        const wispi_point *from = wispi_point_at(&arrows->flows, edge->from);
        const wispi_point *to = wispi_point_at(&arrows->flows, edge->to);
        wispi_arrow *arrow;
        if (!from->stamp || !to->stamp || from->time < range.from || to->time > range.to ||
            ++found > most)
            continue;
        arrow = WISPI_APPEND(wispi_arrow, arrows->all);
        arrow->name = edge->name;
        arrow->kind = (uint8_t)edge->kind;
        wispi_plan_tip(arrows, arrow, 0, from->stamp);
        wispi_plan_tip(arrows, arrow, 1, to->stamp);
    }
    wispi_flows_free(&arrows->flows);
    arrows->place = 0;
    return found - arrows->all.count;
}

WISPI_PRIVATE void wispi_ready_tip(wispi_arrows *arrows, const wispi_ranked *planned)
{
    wispi_arrow *arrow = WISPI_EDIT(wispi_arrow, arrows->all, (size_t)planned->item);
    const char *category = arrow->kind == WISPI_SEND ? "queue" : "data";
    wispi_tip *tip;
    if (arrow->state == WISPI_ARROW_PLANNED)
        arrow->state = planned->tie ? WISPI_ARROW_LEFT_OUT : WISPI_ARROW_BEGUN;
    if (arrow->state == WISPI_ARROW_LEFT_OUT)
        return;
    tip = WISPI_PUSH(wispi_tip, arrows->ready);
    tip->id = planned->item + 1;
    tip->name = arrow->name;
    tip->category = arrow->kind == WISPI_WAKE ? "wake" : category;
    tip->is_head = planned->tie != 0;
}

/* Writes an event with its tips, or returns false if it must wait. */
WISPI_PRIVATE bool wispi_try_event(wispi_arrows *arrows, const wispi_event *event, size_t first,
                                   size_t end, bool is_forced)
{
    const wispi_ranked *tips = (const wispi_ranked *)arrows->tips.items;
    bool is_held = wispi_map_get(&arrows->held_tracks, event->track) != 0;
    size_t i;
    for (i = first; i < end && !is_held; i++)
        is_held = tips[i].tie && WISPI_GET(wispi_arrow, arrows->all, (size_t)tips[i].item)->state !=
                                     WISPI_ARROW_BEGUN;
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

WISPI_PRIVATE void wispi_enter_block(wispi_arrows *arrows, size_t block)
{
    uint32_t tip = block < arrows->blocks.count ? *WISPI_GET(uint32_t, arrows->blocks, block) : 0;
    while (wispi_trim_pager(arrows->pager) && tip) {
        uint32_t number = (tip - 1) / 2, is_head = (tip - 1) % 2;
        const wispi_arrow *arrow = WISPI_GET(wispi_arrow, arrows->all, number);
        wispi_heap_push(&arrows->plan, arrow->places[is_head], is_head, number);
        tip = arrow->next_tips[is_head];
    }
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
    if (++arrows->place % WISPI_BLOCK_PLACES == 0 || arrows->place == 1)
        wispi_enter_block(arrows, (size_t)(arrows->place / WISPI_BLOCK_PLACES));
    first = arrows->tips.count;
    while (arrows->plan.count &&
           wispi_heap_top(&arrows->plan)->rank == arrows->place % WISPI_BLOCK_PLACES)
        *WISPI_PUSH(wispi_ranked, arrows->tips) = wispi_heap_pop(&arrows->plan);
    if (!wispi_try_event(arrows, event, first, arrows->tips.count, false))
        wispi_hold_event(arrows, event, first);
}

WISPI_INTERNAL void wispi_arrows_end(wispi_arrows *arrows)
{
    wispi_release_events(arrows);
    wispi_paged_free(&arrows->all);
    wispi_paged_free(&arrows->blocks);
    wispi_array_free(&arrows->plan);
    wispi_array_free(&arrows->tips);
    wispi_array_free(&arrows->ready);
    wispi_array_free(&arrows->held);
    wispi_array_free(&arrows->held_bytes);
    wispi_map_free(&arrows->held_tracks);
}
