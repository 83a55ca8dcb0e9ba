/* Fibers are named in their threads' chunks, since naming one among the names would take a lock.
 * A board, which has the lock anyway, does the latter. */
#include "reader/events/demux.h"

#include <stdio.h>

/* Number 0 is for the process's async spans. Until a fiber is named, its tid is its id. */
WISPI_PRIVATE wispi_track_info *wispi_fibers_track(wispi_trace *trace, uint32_t process,
                                                   uint32_t fiber)
{
    uint32_t *number = wispi_map_at(&trace->fiber_numbers, wispi_key(process, fiber));
    if (!*number) {
        wispi_array *spares = &trace->spare_tracks;
        wispi_track_info *track =
            fiber && spares->count
                ? wispi_track_at(trace, *WISPI_AT(uint32_t, *spares, --spares->count))
                : WISPI_PUSH(wispi_track_info, trace->tracks);
        track->process = process;
        track->is_fiber = fiber != 0;
        track->stream = fiber;
        *number = (uint32_t)(track - wispi_track_at(trace, 0)) + 1;
    }
    wispi_track_at(trace, *number - 1)->is_mentioned = true;
    return wispi_track_at(trace, *number - 1);
}

WISPI_INTERNAL void wispi_read_fiber_label(wispi_trace *trace, uint32_t process,
                                           wispi_raw_event event)
{
    uint32_t name = wispi_intern_label(trace, event.values);
    wispi_fibers_track(trace, process, event.site)->name = name;
}

/* Threads are surveyed one after the other, and any of them may have given the last name. */
WISPI_PRIVATE bool wispi_is_latest_name(wispi_trace *trace, const wispi_track_info *track,
                                        uint64_t tick)
{
    wispi_array *ticks = &trace->naming_ticks;
    size_t number = (size_t)(track - wispi_track_at(trace, 0));
    uint64_t *last;
    if (number >= ticks->count)
        wispi_extend(ticks, sizeof *last, number + 1 - ticks->count);
    last = WISPI_AT(uint64_t, *ticks, number);
    if (*last && (int64_t)(tick + 1 - *last) < 0)
        return false;
    *last = tick + 1;
    return true;
}

WISPI_PRIVATE void wispi_survey_event(wispi_trace *trace, uint32_t process, wispi_raw_event event,
                                      uint64_t tick)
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
        track->has_run = true;
    }
    /* The name that a chunk repeats may have been cut. */
    if (event.kind == WISPI_FIBER_NAME ? wispi_is_latest_name(trace, track, tick)
                                       : event.kind == WISPI_ON_FIBER && !track->name &&
                                             event.values.end - event.values.at > 1)
        track->name = wispi_intern_label(trace, event.values);
}

WISPI_PRIVATE void wispi_name_fibers_track(wispi_trace *trace, wispi_track_info *track)
{
    char name[32] = "async";
    unsigned long long id = track->tid;
    track->is_named = true;
    track->tid = 0;
    if (track->name)
        return;
    if (track->is_fiber && !id)
        snprintf(name, sizeof name, "fiber #%lu", (unsigned long)track->stream);
    else if (track->is_fiber)
        snprintf(name, sizeof name, id >> 32 ? "fiber 0x%llx" : "fiber %llu", id);
    track->name = wispi_intern(&trace->strings, wispi_c_string(name));
}

WISPI_PRIVATE void wispi_find_fibers(wispi_trace *trace, wispi_array *buffer)
{
    size_t i;
    for (i = 0; i < trace->chunks.count; i++) {
        wispi_chunk *chunk = wispi_chunk_at(trace, i);
        wispi_chunk_cursor cursor;
        if (!chunk->holds_fibers || !chunk->stream)
            continue;
        wispi_load_into_cursor(&cursor, trace, chunk, buffer);
        while (wispi_step_chunk(&cursor))
            wispi_survey_event(trace, chunk->process, cursor.event, cursor.tick);
    }
    if (!trace->sources.count || !WISPI_AT(wispi_source, trace->sources, 0)->is_live)
        wispi_array_free(&trace->naming_ticks);
    for (i = 0; i < trace->tracks.count; i++)
        if (wispi_track_at(trace, i)->is_mentioned)
            wispi_name_fibers_track(trace, wispi_track_at(trace, i));
}

/* Gives each fiber a site of its own for its runs. No search finds these, which saves memory. */
WISPI_PRIVATE void wispi_add_run_sites(wispi_trace *trace)
{
    wispi_site_info site = {0, 0, 0, 0, WISPI_SITE_SUSPENDED | (uint32_t)WISPI_SITE_SCOPED, 0, 0};
    size_t i;
    for (i = 0; i < trace->tracks.count; i++) {
        wispi_track_info *track = wispi_track_at(trace, i);
        wispi_site_info *run;
        if (!track->is_fiber || !track->is_mentioned)
            continue;
        if (!track->run_site) {
            track->run_site = (uint32_t)trace->sites.ends.count;
            wispi_extend(&trace->sites.bytes, 1, sizeof site);
            *WISPI_PUSH(size_t, trace->sites.ends) = trace->sites.bytes.count;
        }
        if (!site.name) {
            site.category = wispi_intern(&trace->strings, wispi_c_string("fiber"));
            site.name = wispi_intern(&trace->strings, wispi_c_string("(suspended)"));
            trace->suspended_site = wispi_add_site(trace, &site);
        }
        run = WISPI_AT(wispi_site_info, trace->sites.bytes, track->run_site);
        run->name = track->name;
        run->category = site.category;
        run->flags = WISPI_SITE_RUN | (uint32_t)WISPI_SITE_SCOPED;
        run->address = wispi_key(track->process, track->stream);
    }
}

/* Equal names share a string, but the index that found them equal is dropped afterwards, since a
 * million fibers may each have their own. */
WISPI_INTERNAL void wispi_survey_fibers(wispi_trace *trace, wispi_array *buffer)
{
    wispi_map *index = &trace->strings.by_hash, before = *index;
    size_t size = (index->mask + 1) * sizeof *index->entries;
    index->entries = (wispi_map_entry *)memcpy(wispi_resize(NULL, 0, size), before.entries, size);
    wispi_find_fibers(trace, buffer);
    wispi_map_free(index);
    *index = before;
    wispi_add_run_sites(trace);
}
