#include "query/resume.h"

/* Goes through a chunk's events for their times alone. */
typedef struct skimmer {
    const wispi_source *source;
    wispi_bytes rest;
    wispi_raw_event event;
    wispi_line line;
    uint64_t tick;
} skimmer;

static skimmer begin_skimming(const wispi_trace *trace, wispi_chunk *chunk, wispi_array *buffer)
{
    skimmer skim = {.source = wispi_source_of(trace, chunk->process), .tick = chunk->start.tick};
    wispi_checkpoint checkpoint;
    skim.line = wispi_line_at(skim.source, chunk->start);
    if (wispi_load_chunk(trace, chunk, buffer, &skim.rest))
        wispi_take_checkpoint(trace, chunk, &skim.rest, &checkpoint);
    return skim;
}

static bool skim_event(skimmer *skim)
{
    if (!wispi_take_event(&skim->rest, &skim->event))
        return false;
    skim->tick += skim->event.delta;
    if (skim->event.kind == WISPI_CLOCK) {
        wispi_sync_point pair = {.tick = skim->tick = wispi_take_integer(&skim->event.values)};
        pair.ns = wispi_take_integer(&skim->event.values);
        skim->line = wispi_line_at(skim->source, pair);
    }
    return true;
}

static uint32_t offset_of(const skimmer *skim, const wispi_chunk *chunk)
{
    return chunk->size - (uint32_t)(skim->rest.end - skim->rest.at);
}

static bool is_partly_read(const wispi_chunk *chunk, const resumable_walk *reader)
{
    return reader->offset && chunk->sequence == reader->sequence;
}

static skimmer skim_to_unread(const wispi_trace *trace, wispi_chunk *chunk,
                              const resumable_walk *reader, wispi_array *buffer)
{
    skimmer skim = begin_skimming(trace, chunk, buffer);
    while (is_partly_read(chunk, reader) && offset_of(&skim, chunk) < reader->offset &&
           skim_event(&skim))
        continue;
    return skim;
}

wispi_bytes unread_events(const wispi_trace *trace, wispi_chunk *chunk,
                          const resumable_walk *reader, wispi_array *buffer)
{
    return skim_to_unread(trace, chunk, reader, buffer).rest;
}

/* --min-time takes back a short call's begin, and then perhaps its caller's. */
static void trim_young_calls(const wispi_trace *trace, wispi_chunk *chunk,
                             const resumable_walk *reader, int64_t settled, wispi_array *buffer)
{
    skimmer skim = skim_to_unread(trace, chunk, reader, buffer);
    uint32_t size = offset_of(&skim, chunk), young = 0;
    while (skim_event(&skim)) {
        uint32_t kind = skim.event.kind;
        uint32_t site =
            wispi_map_get(&trace->site_numbers, wispi_key(chunk->process, skim.event.site));
        if (kind == WISPI_BEGIN && wispi_site_at(trace, site)->flags & WISPI_SITE_FUNCTION &&
            wispi_time_on(&skim.line, skim.tick, 0, WISPI_END_OF_TIME) > settled) {
            young++;
        } else if (kind != WISPI_CLOCK && kind != WISPI_OVERHEAD) {
            size = offset_of(&skim, chunk);
            young = 0;
        }
    }
    chunk->size = size;
    chunk->events -= WISPI_MIN(young, chunk->events);
}

void trim_track(wispi_trace *trace, wispi_track_info *track, const resumable_walk *reader,
                int64_t settled, wispi_array *buffer)
{
    while (track->chunk_count &&
           wispi_chunk_at(trace, track->first_chunk)->sequence < reader->sequence)
        track->first_chunk++, track->chunk_count--;
    for (; track->chunk_count && settled < WISPI_END_OF_TIME; track->chunk_count--) {
        wispi_chunk *last = wispi_chunk_at(trace, track->first_chunk + track->chunk_count - 1);
        if (last->nested && last->in_slot) /* It will be folded into the chunk before. */
            continue;
        if (last->is_open && settled < trace->end)
            trim_young_calls(trace, last, reader, settled, buffer);
        break;
    }
}

/* Leaves the walk as if it had just come this far into its first chunk. */
static void skip_what_was_read(resumable_walk *reader, wispi_chunk *chunk)
{
    wispi_walk *walk = &reader->walk;
    skimmer skim = skim_to_unread(walk->trace, chunk, reader, &walk->buffer);
    if (chunk->damaged)
        return;
    walk->chunk = chunk;
    walk->events_seen = chunk->events_before + chunk->events;
    walk->ceiling = ++walk->next_chunk < walk->stop_chunk ? chunk[1].time : WISPI_END_OF_TIME;
    walk->rest = skim.rest;
    walk->parked_end = skim.rest.end; /* It may be on a fiber. */
    walk->rest.end = skim.rest.at;
    walk->line = skim.line;
    walk->tick = skim.tick;
}

void resume_walk(resumable_walk *reader, const wispi_trace *trace, uint32_t track)
{
    wispi_walk *walk = &reader->walk;
    size_t spans = walk->stack.count, details = walk->details.count;
    uint32_t level = walk->level;
    bool on_fiber = walk->on_fiber;
    wispi_walk_track(walk, trace, track, wispi_all_time());
    walk->stack.count = WISPI_MAX(spans, 1);
    walk->details.count = details;
    walk->level = level;
    walk->on_fiber = on_fiber;
    walk->now = WISPI_MAX(walk->now, reader->time);
    reader->event.track = track;
    if (is_partly_read(wispi_chunk_at(trace, walk->first_chunk), reader))
        skip_what_was_read(reader, wispi_chunk_at(trace, walk->first_chunk));
    for (size_t i = walk->first_chunk; i < walk->stop_chunk; i++) {
        const wispi_chunk *chunk = wispi_chunk_at(trace, i);
        uint64_t from = WISPI_MAX(reader->events, chunk->events_before);
        reader->events = WISPI_MAX(from, chunk->events_before + chunk->events);
        reader->events_read += reader->events - from;
        reader->sequence = chunk->sequence;
        reader->offset = chunk->size;
    }
}

/* The walk took the end of the chunks for the end of the thread. */
static void reopen_span(wispi_walk *walk, const wispi_event *end)
{
    walk->stack.count++;
    walk->details.count += (size_t)(end->values.end - end->values.at);
    walk->level = end->span->level;
    end->span->flags &= ~walk->closing_flags;
}

bool step_walk(resumable_walk *reader, bool ends_spans)
{
    wispi_walk *walk = &reader->walk;
    bool has_event = wispi_walk_next(walk, &reader->event);
    if (has_event && walk->done && !ends_spans) {
        reopen_span(walk, &reader->event);
        has_event = false;
    }
    if (has_event) {
        reader->time = reader->event.time = WISPI_MAX(reader->event.time, reader->time);
    } else {
        wispi_array_free(&walk->buffer);
        walk->buffer = (wispi_array){0};
    }
    return has_event;
}
