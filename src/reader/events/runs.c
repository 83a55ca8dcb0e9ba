#include "reader/events/walk.h"

WISPI_PRIVATE uint32_t wispi_run_site(const wispi_trace *trace, uint64_t process_and_fiber)
{
    uint32_t track = wispi_map_get(&trace->fiber_numbers, process_and_fiber);
    return track ? wispi_track_at(trace, track - 1)->run_site : 0;
}

WISPI_INTERNAL void wispi_list_run(const wispi_trace *trace, const wispi_chunk *chunk,
                                   wispi_bytes events, wispi_checkpoint *checkpoint)
{
    wispi_listed_span *run = checkpoint->spans + checkpoint->count;
    wispi_raw_event event;
    checkpoint->on_fiber = wispi_take_event(&events, &event) && event.kind == WISPI_ON_FIBER;
    if (!checkpoint->on_fiber)
        return;
    (void)wispi_take_integer(&event.values);
    run->start_tick = chunk->start.tick - wispi_take_integer(&event.values);
    run->site = wispi_run_site(trace, wispi_key(chunk->process, event.site));
    checkpoint->count++;
    checkpoint->level++;
}

WISPI_INTERNAL void wispi_begin_run(wispi_walk *walk, wispi_event *event)
{
    wispi_reserve(&walk->stack, (walk->stack.count + 1) * sizeof(wispi_span));
    wispi_open_span(walk, walk->next_run, event);
    event->span->flags = WISPI_SPAN_RUN;
    walk->next_run = 0;
    walk->on_fiber = true;
}

WISPI_INTERNAL bool wispi_read_run(wispi_walk *walk, wispi_raw_event raw, wispi_event *event)
{
    bool was_on_fiber = walk->on_fiber;
    if (raw.kind == WISPI_CLOCK || wispi_stays_with_thread(raw.kind))
        return wispi_read_event(walk, raw, event);
    wispi_advance(walk, raw.delta);
    walk->unknown_events += !wispi_is_of_threads(raw.kind);
    if (raw.kind != WISPI_FIBER)
        return false;
    walk->next_run = wispi_run_site(walk->trace, walk->site_key | raw.site);
    walk->on_fiber = false;
    if (!was_on_fiber || wispi_top(walk)->level != walk->level)
        return false;
    wispi_close_span(walk, event);
    return true;
}
