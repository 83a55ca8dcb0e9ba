#include "query/lookahead.h"

#include "base/memory.h"
#include "base/progress.h"
#include "query/seek.h"
#include "query/span_times.h"
#include "query/track_order.h"

#include <stdlib.h>

enum { LEAD = 1 << 16 }; /* In begins. */

/* Tracks that are no threads can only be read together. A few are still listed one by one. */
static bool has_many_others(const wispi_trace *trace)
{
    return trace->explicit_numbers.count + trace->fiber_numbers.count > 16;
}

static void open_track(track_reader *reader, const trace_filter *filter,
                       const wispi_track_info *track)
{
    reader->track = (uint32_t)(track - wispi_track_at(filter->trace, 0));
    reader->is_thread = track->chunk_count || track->is_thread;
    reader->takes_all = has_many_others(filter->trace);
    wispi_explicit_free(&reader->timed);
    reader->timed = (wispi_explicit_walk){0};
    if (reader->is_thread)
        wispi_walk_track(&reader->walk, filter->trace, reader->track, filter->range);
    else
        wispi_explicit_begin(&reader->timed, filter->trace, filter->range);
    reader->walk.uses = reader->uses;
}

static void free_reader(track_reader *reader)
{
    wispi_walk_free(&reader->walk);
    wispi_explicit_free(&reader->timed);
    wispi_array_free(&reader->open);
    wispi_array_free(&reader->unused);
}

static bool read_event(track_reader *reader, wispi_event *event)
{
    event->track = reader->track;
    event->lane = 0;
    do {
        if (reader->is_thread ? !wispi_walk_next(&reader->walk, event)
                              : !wispi_explicit_next(&reader->timed, event))
            return false;
    } while ((event->track != reader->track && !reader->takes_all) ||
             (!reader->is_thread && wispi_track_at(reader->timed.trace, event->track)->is_thread));
    reader->begins += event->kind == WISPI_BEGIN;
    return true;
}

typedef struct pending_span {
    uint64_t place;
    int64_t shown_inside; /* The self times of the accepted spans in it, at any depth. */
} pending_span;

static pending_span *pending_of(track_reader *reader, const wispi_span *span)
{
    return item_at(&reader->open, sizeof(pending_span), span->tag);
}

/* Reads up to the next end. */
static bool read_outcome(track_reader *reader, const trace_filter *filter, span_outcome *outcome)
{
    wispi_event event;
    do {
        if (!read_event(reader, &event))
            return false;
        if (event.kind == WISPI_BEGIN) {
            event.span->tag = reader->unused.count
                                  ? *WISPI_AT(uint64_t, reader->unused, --reader->unused.count)
                                  : reader->open.count;
            *pending_of(reader, event.span) = (pending_span){reader->begins, 0};
            event.span->marks = accepts_name(filter, event.site, event.values);
        }
    } while (event.kind != WISPI_END);
    wispi_span *span = event.span;
    pending_span ended = *pending_of(reader, span);
    *WISPI_PUSH(uint64_t, reader->unused) = span->tag;
    /* The duration keeps what was lost, so that it still tells when the call ended. */
    *outcome = (span_outcome){
        ended.place, duration_in(filter->range, &event) - (filter->hides_waits ? span->idle : 0),
        self_time(time_in_tree(filter, &event), ended.shown_inside), span->flags,
        span->marks && accepts_end(filter, &event)};
    if (wispi_parent_of(span))
        pending_of(reader, span - 1)->shown_inside +=
            ended.shown_inside + (outcome->is_accepted ? outcome->self : 0);
    return true;
}

static bool is_distant(const track_reader *reader, const span_outcome *outcome)
{
    return reader->begins - outcome->place >= LEAD;
}

static int by_place(const void *first, const void *second)
{
    return COMPARE(((const span_outcome *)first)->place, ((const span_outcome *)second)->place);
}

void begin_lookahead(lookahead *reader, const trace_filter *filter)
{
    span_outcome outcome;
    *reader = (lookahead){.filter = filter, .near = allocate(LEAD, sizeof outcome)};
    reader->leader.uses = reader->follower.uses = reader->uses =
        choose_chunks(filter, IGNORES_WORK);
    track_reader scout = {.uses = reader->uses};
    size_t others = 0;
    EACH (wispi_track_info, track, filter->trace->tracks)
        if (!track->hidden && (track->is_thread || !others++ || !has_many_others(filter->trace)))
            *WISPI_PUSH(wispi_track_info *, reader->tracks) = track;
    sort_tracks(&reader->tracks);
    progress_begin("Reading", chosen_bytes(filter->trace, reader->uses));
    EACH (wispi_track_info *, track, reader->tracks) {
        open_track(&scout, filter, *track);
        while (read_outcome(&scout, filter, &outcome)) {
            reader->total += outcome.is_accepted ? (uint64_t)outcome.self : 0;
            if (is_distant(&scout, &outcome))
                *WISPI_PUSH(span_outcome, reader->distant) = outcome;
        }
    }
    progress_end();
    sort_items(&reader->distant, sizeof outcome, by_place);
    free_reader(&scout);
}

void free_lookahead(lookahead *reader)
{
    free_reader(&reader->leader);
    free_reader(&reader->follower);
    wispi_array_free(&reader->tracks);
    wispi_array_free(&reader->distant);
    free(reader->near);
    free(reader->uses);
}

bool look_ahead_track(lookahead *reader)
{
    if (reader->next_track == reader->tracks.count)
        return false;
    const wispi_track_info *track =
        *WISPI_AT(wispi_track_info *, reader->tracks, reader->next_track++);
    open_track(&reader->leader, reader->filter, track);
    open_track(&reader->follower, reader->filter, track);
    reader->leader.begins = reader->follower.begins;
    return true;
}

static span_outcome outcome_at(lookahead *reader, uint64_t place)
{
    span_outcome next;
    if (reader->next_distant < reader->distant.count &&
        WISPI_AT(span_outcome, reader->distant, reader->next_distant)->place == place)
        return *WISPI_AT(span_outcome, reader->distant, reader->next_distant++);
    while (reader->near[place % LEAD].place != place) {
        if (!read_outcome(&reader->leader, reader->filter, &next))
            return (span_outcome){0}; /* The file has changed since the first pass. */
        if (!is_distant(&reader->leader, &next))
            reader->near[next.place % LEAD] = next;
    }
    return reader->near[place % LEAD];
}

bool look_ahead_event(lookahead *reader, wispi_event *event, span_outcome *outcome)
{
    if (!read_event(&reader->follower, event))
        return false;
    if (event->kind == WISPI_BEGIN)
        *outcome = outcome_at(reader, reader->follower.begins);
    return true;
}
