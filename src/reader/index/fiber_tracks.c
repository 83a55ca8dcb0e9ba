/* Fibers are named in their threads' chunks, since naming one among the names would take a lock.
 * A board, which has the lock anyway, does the latter. */
#include "reader/events/demux.h"

#include <stdio.h>

typedef struct wispi_naming {
    uint64_t tick;
    bool is_known;
} wispi_naming;

/* Number 0 is for the process's async spans. Until a fiber is named, its tid is its id. */
WISPI_PRIVATE wispi_track_info *wispi_fibers_track(wispi_trace *trace, uint32_t process,
                                                   uint32_t fiber)
{
    uint32_t *number = wispi_map_at(&trace->fiber_numbers, wispi_key(process, fiber));
    if (!*number) {
        wispi_track_info *track = WISPI_PUSH(wispi_track_info, trace->tracks);
        track->process = process;
        track->is_fiber = fiber != 0;
        track->stream = fiber;
        *number = (uint32_t)trace->tracks.count;
    }
    return wispi_track_at(trace, *number - 1);
}

WISPI_INTERNAL void wispi_read_fiber_label(wispi_trace *trace, uint32_t process,
                                           wispi_raw_event event)
{
    uint32_t name = wispi_intern_label(trace, event.values);
    wispi_fibers_track(trace, process, event.site)->name = name;
}

/* Threads are surveyed one after the other, and any of them may have given the last name. */
WISPI_PRIVATE bool wispi_is_latest_name(wispi_array *named_at, size_t track, uint64_t tick)
{
    wispi_naming *last;
    if (track >= named_at->count)
        wispi_extend(named_at, sizeof *last, track + 1 - named_at->count);
    last = WISPI_AT(wispi_naming, *named_at, track);
    if (last->is_known && (int64_t)(tick - last->tick) < 0)
        return false;
    last->is_known = true;
    last->tick = tick;
    return true;
}

WISPI_PRIVATE void wispi_survey_event(wispi_trace *trace, uint32_t process, wispi_raw_event event,
                                      wispi_array *named_at, uint64_t tick)
{
    wispi_track_info *track;
    if (event.kind == WISPI_ASYNC_BEGIN)
        wispi_fibers_track(trace, process, 0);
    if (!event.site || (event.kind != WISPI_FIBER && event.kind != WISPI_ON_FIBER &&
                        event.kind != WISPI_FIBER_NAME))
        return;
    track = wispi_fibers_track(trace, process, event.site);
    if (event.kind != WISPI_FIBER_NAME) {
        uint64_t first = wispi_take_integer(&event.values),
                 second = wispi_take_integer(&event.values);
        uint64_t id = event.kind == WISPI_FIBER ? second : first;
        track->tid = id ? id : track->tid;
    }
    /* The name that a chunk repeats may have been cut. */
    if (event.kind == WISPI_FIBER_NAME
            ? wispi_is_latest_name(named_at, (size_t)(track - wispi_track_at(trace, 0)), tick)
            : event.kind == WISPI_ON_FIBER && !track->name &&
                  event.values.end - event.values.at > 1)
        track->name = wispi_intern_label(trace, event.values);
}

WISPI_PRIVATE uint32_t wispi_made_up_site(wispi_trace *trace, uint32_t name, uint32_t flags,
                                          uint64_t owner)
{
    wispi_site_info site = {0, 0, 0, 0, 0, 0, 0};
    site.name = name;
    site.address = owner; /* Fibers with one name still have a site each. */
    site.category = wispi_intern(&trace->strings, wispi_c_string("fiber"));
    site.flags = flags | WISPI_SITE_SCOPED;
    return wispi_add_site(trace, &site);
}

WISPI_PRIVATE void wispi_finish_fibers_track(wispi_trace *trace, wispi_track_info *track)
{
    char name[32] = "async";
    unsigned long long id = track->tid;
    if (track->is_fiber && !id)
        snprintf(name, sizeof name, "fiber #%lu", (unsigned long)track->stream);
    else if (track->is_fiber)
        snprintf(name, sizeof name, id >> 32 ? "fiber 0x%llx" : "fiber %llu", id);
    track->name = track->name ? track->name : wispi_intern(&trace->strings, wispi_c_string(name));
    track->is_named = true;
    track->tid = 0;
    if (!track->is_fiber)
        return;
    track->run_site = wispi_made_up_site(trace, track->name, WISPI_SITE_RUN,
                                         wispi_key(track->process, track->stream));
    if (!trace->suspended_site)
        trace->suspended_site =
            wispi_made_up_site(trace, wispi_intern(&trace->strings, wispi_c_string("(suspended)")),
                               WISPI_SITE_SUSPENDED, 0);
}

WISPI_INTERNAL void wispi_survey_fibers(wispi_trace *trace, wispi_array *buffer)
{
    size_t i;
    wispi_array named_at = {NULL, 0, 0}; /* wispi_naming, by track. */
    for (i = 0; i < trace->chunks.count; i++) {
        wispi_chunk *chunk = wispi_chunk_at(trace, i);
        wispi_raw_event event;
        wispi_bytes events;
        uint64_t tick = chunk->start.tick;
        if (!chunk->holds_fibers || !chunk->stream ||
            !wispi_load_chunk(trace, chunk, buffer, &events))
            continue;
        while (wispi_take_event(&events, &event)) {
            tick =
                event.kind == WISPI_CLOCK ? wispi_take_integer(&event.values) : tick + event.delta;
            wispi_survey_event(trace, chunk->process, event, &named_at, tick);
        }
    }
    wispi_array_free(&named_at);
    for (i = 0; i < trace->tracks.count; i++)
        if (!wispi_track_at(trace, i)->is_thread)
            wispi_finish_fibers_track(trace, wispi_track_at(trace, i));
}
