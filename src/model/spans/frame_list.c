#include "model/spans/frame_list.h"

#include "base/memory.h"
#include "base/progress.h"
#include "load/open.h"

#include <stdlib.h>

typedef struct finder {
    const trace_filter *filter;
    frame_list list;
    wispi_map known_sets;
    wispi_map last_begins; /* By process and set: a place in `list.open`, plus one. */
} finder;

/* The time from which none of a thread's events are missing, as of the chunks before `next`. */
typedef struct kept_stretch {
    const wispi_chunk *first, *next;
    int64_t since;
} kept_stretch;

static void extend_stretch(kept_stretch *kept, const wispi_chunk *last)
{
    for (; kept->next <= last; kept->next++) {
        const wispi_chunk *chunk = kept->next, *before = chunk == kept->first ? NULL : chunk - 1;
        if (before ? before->damaged || before->sequence + 1 != chunk->sequence
                   : chunk->sequence != 0)
            kept->since = chunk->time;
    }
}

frame read_frame(const wispi_trace *trace, const wispi_event *event)
{
    wispi_bytes values = event->values;
    return (frame){.index = wispi_take_integer(&values),
                   .start = event->time - (event->kind == WISPI_FRAME_END ? event->duration : 0),
                   .end = event->time,
                   .set = wispi_site_at(trace, event->site)->name,
                   .process = wispi_track_at(trace, event->track)->process,
                   .track = event->track};
}

static void note_frame(finder *search, const wispi_event *event, int64_t kept_since)
{
    frame found = read_frame(search->filter->trace, event);
    uint32_t *is_known = wispi_map_at(&search->known_sets, found.set);
    if (!*is_known)
        *WISPI_PUSH(uint32_t, search->list.sets) = found.set;
    *is_known = true;
    if (event->kind == WISPI_FRAME_END) {
        found.is_partial = found.start < kept_since;
        *WISPI_PUSH(frame, search->list.frames) = found;
        return;
    }
    uint32_t *place = wispi_map_at(&search->last_begins, wispi_key(found.process, found.set));
    *place = *place ? *place : (uint32_t)search->last_begins.count;
    frame *last = item_at(&search->list.open, sizeof *last, *place - 1);
    if (found.start > last->start || (found.start == last->start && found.index >= last->index))
        *last = found;
}

static void read_track(finder *search, wispi_walk *walk, uint32_t track)
{
    const wispi_trace *trace = search->filter->trace;
    const wispi_chunk *first = wispi_chunk_at(trace, wispi_track_at(trace, track)->first_chunk);
    kept_stretch kept = {first, first, 0};
    wispi_event event = {.track = track};
    wispi_walk_track(walk, trace, track, wispi_all_time());
    while (wispi_walk_next(walk, &event)) {
        if (event.kind == WISPI_FRAME_BEGIN || event.kind == WISPI_FRAME_END) {
            extend_stretch(&kept, walk->chunk);
            note_frame(search, &event, kept.since);
        }
    }
}

static void read_tracks(finder *search)
{
    const wispi_trace *trace = search->filter->trace;
    bool *is_visible = allocate(trace->processes.count + 1, sizeof *is_visible);
    wispi_walk walk = {0};
    EACH (wispi_track_info, track, trace->tracks)
        is_visible[track->process] |= !track->hidden;
    progress_begin("Reading", visible_bytes(trace));
    for (uint32_t number = 0; number < trace->tracks.count; number++) {
        const wispi_track_info *track = wispi_track_at(trace, number);
        if (track->chunk_count && is_visible[track->process])
            read_track(search, &walk, number);
    }
    progress_end();
    wispi_walk_free(&walk);
    free(is_visible);
}

/* A set's last begin may have been ended on any thread. */
static void drop_ended_begins(finder *search)
{
    EACH (frame, ended, search->list.frames) {
        uint32_t place = wispi_map_get(&search->last_begins, wispi_key(ended->process, ended->set));
        frame *last = place ? WISPI_AT(frame, search->list.open, place - 1) : NULL;
        if (last && ended->index >= last->index && ended->end >= last->start)
            last->set = WISPI_NONE;
    }
}

static uint32_t choose_set(const finder *search, const char *wanted)
{
    uint32_t set = wispi_find_string(&search->filter->trace->strings,
                                     wispi_c_string(wanted ? wanted : "frame"));
    if (wispi_map_get(&search->known_sets, set))
        return set;
    return wanted || !search->list.sets.count ? WISPI_NONE
                                              : *WISPI_AT(uint32_t, search->list.sets, 0);
}

static int in_frame_order(const void *first, const void *second)
{
    const frame *a = first, *b = second;
    int order = COMPARE(a->process, b->process);
    order = order ? order : COMPARE(a->start, b->start);
    return order ? order : COMPARE(a->index, b->index);
}

static void keep_wanted(wispi_array *frames, uint32_t set, wispi_range range)
{
    size_t kept = 0;
    EACH (frame, one, *frames)
        if (set != WISPI_NONE && one->set == set && is_frame_within(one, range))
            *WISPI_AT(frame, *frames, kept++) = *one;
    frames->count = kept;
    sort_items(frames, sizeof(frame), in_frame_order);
}

frame_list find_frames(const trace_filter *filter, const char *set)
{
    finder search = {.filter = filter};
    read_tracks(&search);
    drop_ended_begins(&search);
    search.list.set = choose_set(&search, set);
    keep_wanted(&search.list.frames, search.list.set, filter->range);
    keep_wanted(&search.list.open, search.list.set, filter->range);
    wispi_map_free(&search.known_sets);
    wispi_map_free(&search.last_begins);
    return search.list;
}

void free_frames(frame_list *list)
{
    wispi_array_free(&list->frames);
    wispi_array_free(&list->open);
    wispi_array_free(&list->sets);
}
