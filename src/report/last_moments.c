#include "report/last_moments.h"

#include "base/memory.h"
#include "base/units.h"
#include "query/cursor.h"
#include "reader/index/render.h"
#include "report/common.h"
#include "report/events.h"

#include <stdlib.h>

/* What text shows. */
enum { MAX_THREADS = 16, OUTERMOST_SPANS = 4, INNERMOST_SPANS = 20 };

typedef struct kept_event {
    wispi_event event;
    wispi_span span;
    wispi_array values; /* Bytes. */
} kept_event;

typedef struct thread_end {
    wispi_array open;   /* kept_event: ends, from the inside out. */
    wispi_array latest; /* kept_event: a ring. */
    size_t events;
    /* Since the last of those, which they would soon crowd out. Absent if their kind is zero. */
    kept_event sample, core_switch;
    bool needs_more; /* The last chunks do not tell all about its spans. */
} thread_end;

typedef struct last_moments {
    const wispi_trace *trace;
    thread_end *threads;
    size_t events_wanted;
} last_moments;

static bool was_interrupted(const wispi_trace *trace, const wispi_track_info *track)
{
    const wispi_process_info *process = wispi_process_at(trace, track->process);
    const wispi_source *source = wispi_source_of(trace, track->process);
    bool has_result = source->has_result && source->result_pid == process->pid;
    bool is_abnormal = has_result && source->result_signal;
    if (!process->state && !process->is_unjoined)
        is_abnormal = is_abnormal || !has_result || source->result_status;
    uint32_t fibers =
        wispi_map_get(&trace->fiber_numbers, wispi_key(track->process, track->stream));
    bool has_stack = track->is_thread || (fibers && wispi_track_at(trace, fibers - 1) == track);
    return is_abnormal && !process->was_replaced && has_stack && !track->has_ended;
}

/* Open spans of fibers and async spans count as stopped however the recording ended. */
static bool is_open_at_the_end(const wispi_trace *trace, const wispi_event *end)
{
    const wispi_track_info *track = wispi_track_at(trace, end->track);
    return track->is_thread ? !(end->span->flags & WISPI_SPAN_STOPPED)
                            : end->time >= wispi_process_at(trace, track->process)->last_time;
}

/* A signal handler's chunk cannot be read alone. */
static void keep_last_chunks(const wispi_trace *trace, wispi_track_info *track, size_t wanted)
{
    size_t end = track->first_chunk + track->chunk_count, first = end, events = 0;
    while (first > track->first_chunk && (events <= wanted || wispi_chunk_at(trace, first)->nested))
        events += wispi_chunk_at(trace, --first)->events;
    track->first_chunk = first;
    track->chunk_count = end - first;
}

static void keep(kept_event *kept, const wispi_event *event)
{
    size_t size = event->values.at ? (size_t)(event->values.end - event->values.at) : 0;
    kept->event = *event;
    if (event->span)
        kept->span = *event->span;
    wispi_reserve(&kept->values, size + 1);
    if (size)
        memcpy(kept->values.items, event->values.at, size);
    kept->event.values.at = kept->values.items;
    kept->event.values.end = kept->event.values.at + size;
}

static bool note_event(void *context, const wispi_event *event)
{
    last_moments *last = context;
    thread_end *thread = last->threads + event->track;
    bool is_span = event->kind == WISPI_BEGIN || event->kind == WISPI_END;
    uint32_t flags = is_span ? event->span->flags : 0;
    if (flags & WISPI_SPAN_RECOVERED && event->kind == WISPI_BEGIN) {
        uint32_t kind = wispi_site_at(last->trace, event->site)->flags;
        uint32_t level = event->span->level;
        thread->needs_more = thread->needs_more ||
                             kind & (WISPI_SITE_FORMAT | WISPI_SITE_BY_TEXT) ||
                             (level > 1 && event->span[-1].level != level - 1);
    } else if (flags & WISPI_SPAN_OPEN && is_open_at_the_end(last->trace, event)) {
        keep(WISPI_PUSH(kept_event, thread->open), event);
    } else if (event->kind == WISPI_SAMPLE || wispi_is_switch(event->kind)) {
        if (last->events_wanted)
            keep(event->kind == WISPI_SAMPLE ? &thread->sample : &thread->core_switch, event);
    } else if (last->events_wanted && event->kind != WISPI_OVERHEAD &&
               !(flags & (WISPI_SPAN_OPEN | WISPI_SPAN_CUT | WISPI_SPAN_SUSPENSION))) {
        size_t place = thread->events++ % last->events_wanted;
        kept_event *kept = item_at(&thread->latest, sizeof *kept, place);
        keep(kept, event);
        thread->sample.event.kind = thread->core_switch.event.kind = 0;
        kept->span.flags &= ~(uint32_t)(event->span ? WISPI_SPAN_RECOVERED : 0);
    }
    return true;
}

static void free_kept(wispi_array *events)
{
    EACH (kept_event, kept, *events)
        wispi_array_free(&kept->values);
    wispi_array_free(events);
}

static void clear_thread(thread_end *thread)
{
    free_kept(&thread->open);
    free_kept(&thread->latest);
    wispi_array_free(&thread->sample.values);
    wispi_array_free(&thread->core_switch.values);
    *thread = (thread_end){0};
}

/* Reads each thread's last chunks, and the others only if those fall short. */
static void gather(last_moments *last, const trace_filter *filter)
{
    const wispi_trace *trace = filter->trace;
    trace_filter narrowed = copy_filter(filter);
    bool has_any = false;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        wispi_track_info *track = own_track(&narrowed, i);
        track->hidden = track->hidden || !was_interrupted(trace, wispi_track_at(trace, i));
        has_any = has_any || !track->hidden;
        if (!is_filtering(filter) && !trace->fiber_numbers.count) /* A fiber may be in any. */
            keep_last_chunks(trace, track, last->events_wanted);
    }
    if (has_any)
        visit_in_order(&narrowed, NULL, note_event, last);
    has_any = false;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        wispi_track_info *track = own_track(&narrowed, i);
        bool again = last->threads[i].needs_more &&
                     track->chunk_count < wispi_track_at(trace, i)->chunk_count;
        *track = *wispi_track_at(trace, i);
        track->hidden = !again;
        has_any = has_any || again;
        if (again)
            clear_thread(last->threads + i);
    }
    if (has_any)
        visit_in_order(&narrowed, NULL, note_event, last);
    release_filter(&narrowed);
}

static void put_open_span(output *out, const trace_filter *filter, const kept_event *kept)
{
    const wispi_trace *trace = filter->trace;
    const wispi_site_info *site = wispi_site_at(trace, kept->event.site);
    char name_bytes[WISPI_MAX_RENDERED], place_bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(name_bytes, sizeof name_bytes);
    wispi_builder place = wispi_build(place_bytes, sizeof place_bytes);
    wispi_string name =
        wispi_label(trace, kept->event.site, wispi_begin_values(kept->event.values), &scratch);
    add_place(&place, trace, site);
    put_row(out,
            (cell[]){THREAD_CELLS(trace, wispi_track_at(trace, kept->event.track)),
                     COUNT_CELL(kept->span.level - 1), TEXT_CELL(name), TIME_CELL(kept->span.start),
                     DURATION_CELL(kept->event.time - kept->span.start),
                     TEXT_CELL(wispi_built(&place)), string_cell(trace, site->file),
                     line_cell(site)});
}

/* Returns whether any was left out. */
static bool put_open_spans(output *out, const trace_filter *filter, const wispi_array *threads)
{
    static const column columns[] = {THREAD_COLUMNS("Tid"),
                                     {"depth", "Depth", false, 0},
                                     {"name", "Open span", true, 0},
                                     {"start_ns", "Start", false, 2},
                                     {"open_ns", "Open for", false, 0},
                                     {NULL, "Where", true, 1},
                                     {.key = "file"},
                                     {.key = "line"}};
    bool is_cut = false;
    begin_table(out, "open_spans", columns, WISPI_COUNT(columns));
    EACH (const thread_end *, thread, *threads) {
        const wispi_array *open = &(*thread)->open;
        for (size_t i = open->count; i--;) {
            if (out->format == AS_TEXT && i >= INNERMOST_SPANS && open->count - i > OUTERMOST_SPANS)
                is_cut = true;
            else
                put_open_span(out, filter, WISPI_AT(kept_event, *open, i));
        }
    }
    end_table(out);
    return is_cut;
}

static void put_kept(output *out, const trace_filter *filter, const kept_event *kept)
{
    kept_event copy = *kept;
    copy.event.span = copy.event.span ? &copy.span : NULL;
    if (copy.event.kind)
        put_event(out, &(events_request){.filter = filter}, &copy.event);
}

static void put_last_events(output *out, const trace_filter *filter, const wispi_array *threads)
{
    begin_events(out, "last_events");
    EACH (const thread_end *, thread, *threads) {
        const wispi_array *latest = &(*thread)->latest;
        for (size_t i = 0; i < latest->count; i++)
            put_kept(out, filter,
                     WISPI_AT(kept_event, *latest, ((*thread)->events + i) % latest->count));
        const kept_event *sample = &(*thread)->sample, *change = &(*thread)->core_switch;
        put_kept(out, filter, sample->event.time <= change->event.time ? sample : change);
        put_kept(out, filter, sample->event.time <= change->event.time ? change : sample);
    }
    end_table(out);
}

void put_last_moments(output *out, const trace_filter *filter, size_t events)
{
    size_t tracks = filter->trace->tracks.count;
    last_moments last = {filter->trace, allocate(tracks + 1, sizeof(thread_end)), events};
    wispi_array shown = {0};
    size_t left_out = 0;
    gather(&last, filter);
    for (const thread_end *thread = last.threads; thread < last.threads + tracks; thread++) {
        if (!thread->events && !thread->open.count && !thread->sample.event.kind)
            continue;
        if (out->format == AS_TEXT && shown.count == MAX_THREADS)
            left_out++;
        else
            *WISPI_PUSH(const thread_end *, shown) = thread;
    }
    if (put_open_spans(out, filter, &shown))
        put_sentence(out, false, wispi_c_string("Deep stacks lack their middle; --json has all."));
    put_last_events(out, filter, &shown);
    if (left_out) {
        char bytes[128];
        wispi_builder sentence = wispi_build(bytes, sizeof bytes);
        add_formatted(&sentence, "Threads not shown: %zu. Choose some with --thread.", left_out);
        put_sentence(out, false, wispi_built(&sentence));
    }
    for (size_t i = 0; i < tracks; i++)
        clear_thread(last.threads + i);
    free(last.threads);
    wispi_array_free(&shown);
}
