#include "query/tail.h"

#include "base/memory.h"
#include "load/open.h"
#include "os/os.h"
#include "query/growth.h"
#include "query/resume.h"

#include <time.h>

enum {
    MILLISECOND = 1000000,
    DEFAULT_REST_MS = 10,
    REST_PER_COST = 5,
    HELD_UP_NS = 250 * MILLISECOND /* Between finding a call too short and taking it back. */
};

typedef struct live_process {
    int64_t horizon; /* Its fibers' and async events up to this time are complete. */
    size_t ends_seen, ends_queued;
} live_process;

static uint64_t processor_ns(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * 1000 * MILLISECOND + (uint64_t)used.tv_nsec;
}

static live_thread *thread_at(const trace_tail *tail, size_t index)
{
    return WISPI_AT(live_thread, tail->threads, index);
}

static uint32_t thread_of(trace_tail *tail, const wispi_track_info *track)
{
    uint32_t process = wispi_process_at(&tail->trace, track->process)->number;
    uint32_t *number = wispi_map_at(&tail->thread_numbers, wispi_key(process, track->stream));
    if (!*number) {
        WISPI_PUSH(live_thread, tail->threads);
        *number = (uint32_t)tail->threads.count;
    }
    return *number - 1;
}

static live_process *process_at(trace_tail *tail, uint32_t number)
{
    return item_at(&tail->processes, sizeof(live_process), number);
}

/* Accepts the unread chunks, and the one that was read last, which may have grown since. */
static bool is_wanted(void *context, const wispi_chunk_header *header)
{
    const trace_tail *tail = context;
    uint32_t number =
        wispi_map_get(&tail->thread_numbers, wispi_key(header->process, header->stream));
    return !number || header->sequence >= thread_at(tail, number - 1)->read.sequence;
}

/* The last look takes every chunk, to count what was lost. Others may still be recording then. */
static bool update_trace(trace_tail *tail, bool is_last)
{
    wispi_live live = {wispi_os_monotonic_ns, is_last ? NULL : is_wanted, tail};
    if (tail->trace.sources.count) {
        bool is_live = !is_last || wispi_os_is_in_use(file_of(tail->trace.sources.items)->handle);
        forget_ended_fibers(&tail->trace, &tail->demux);
        return grow_trace(&tail->trace, is_live ? &live : NULL, tail->status);
    }
    tail->demux.walk = (wispi_walk){.trace = &tail->trace, .range = wispi_all_time()};
    open_unnamed_trace(&tail->trace, tail->path, tail->handle, is_last ? NULL : &live);
    return !should_stop(tail->status);
}

bool poll_tail(trace_tail *tail, bool is_last)
{
    uint64_t began_ns = wispi_os_monotonic_ns(), used_ns = processor_ns();
    if (!update_trace(tail, is_last))
        return false;
    tail->cost_ns = processor_ns() - used_ns;
    wispi_array named = name_functions_with(&tail->namer, &tail->trace);
    EACH (uint32_t, site, named)
        *WISPI_PUSH(uint32_t, tail->named) = *site;
    wispi_array_free(&named);
    tail->time_given = tail->time;
    tail->time = wispi_time_of_ns(tail->trace.sources.items, began_ns);
    tail->is_last = is_last;
    return true;
}

/* Returns the time before which a call must have begun, to have outlasted --min-time. */
static int64_t settled_time(const trace_tail *tail)
{
    const wispi_source *source = tail->trace.sources.items;
    wispi_call_limits limits = {0};
    if (tail->is_last)
        return WISPI_END_OF_TIME;
    source->read(source->context, offsetof(wispi_shared_page, calls), &limits, sizeof limits);
    double least = WISPI_MIN((double)limits.min_ticks * source->rate, (double)WISPI_END_OF_TIME);
    return limits.min_ticks ? tail->time - (int64_t)least - HELD_UP_NS : WISPI_END_OF_TIME - 1;
}

/* Visits the spans with their own times among some events. They are stored whole and in any order,
 * so each is given as it comes, with no nesting. */
static bool visit_explicit(const wispi_trace *trace, uint32_t process, wispi_bytes events,
                           tail_visitor *visit, void *context)
{
    wispi_explicit_span stored;
    while (wispi_take_explicit(&events, &stored)) {
        uint32_t track =
            wispi_map_get(&trace->explicit_numbers, wispi_key(process, stored.track_site));
        wispi_span span = {
            .start = wispi_time_of_ns(wispi_source_of(trace, process), stored.start_ns),
            .site = wispi_map_get(&trace->site_numbers, wispi_key(process, stored.site)),
            .level = 1};
        wispi_event begin = {.kind = WISPI_BEGIN,
                             .site = span.site,
                             .track = track - 1,
                             .time = span.start,
                             .span = &span},
                    end = begin;
        end.kind = WISPI_END;
        end.time = WISPI_MIN(span.start + (int64_t)stored.duration, WISPI_END_OF_TIME);
        if (track && !(visit(context, &begin) && visit(context, &end)))
            return false;
    }
    return true;
}

static int64_t time_of_end(const wispi_trace *trace, uint32_t process, size_t index)
{
    size_t first = wispi_process_at(trace, process)->first_end;
    return WISPI_AT(wispi_process_end, trace->process_ends, first + index)->time;
}

/* Trims the threads' tracks, and moves each process's horizon to the last that the poll before saw
 * of it. That needs no clock of ours, so it also serves a program that has its own. */
static void find_horizons(trace_tail *tail, wispi_array *buffer)
{
    wispi_trace *trace = &tail->trace;
    const wispi_source *source = trace->sources.items;
    int64_t settled = settled_time(tail);
    int64_t after_loss =
        source->header.clock == WISPI_CLOCK_CUSTOM ? WISPI_END_OF_TIME : tail->time;
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        live_process *process = process_at(tail, i);
        size_t ends = wispi_process_at(trace, i)->end_count;
        size_t seen = WISPI_MIN(process->ends_seen, ends);
        process->horizon = tail->is_last ? WISPI_END_OF_TIME
                           : seen        ? time_of_end(trace, i, seen - 1)
                                         : -1;
        process->ends_seen = ends;
    }
    EACH (wispi_track_info, track, trace->tracks) {
        if (!track->chunk_count)
            continue;
        const live_thread *thread = thread_at(tail, thread_of(tail, track));
        live_process *process = process_at(tail, track->process);
        trim_track(trace, track, thread, settled, buffer);
        int64_t held = time_held(trace, track, thread, after_loss, buffer);
        process->horizon = WISPI_MAX(process->horizon, held);
    }
}

/* Has the demux end a process's open spans wherever it stopped, and after the last poll. */
static void queue_sweeps(trace_tail *tail, uint32_t number)
{
    live_process *process = process_at(tail, number);
    for (; process->ends_queued < process->ends_seen; process->ends_queued++) {
        int64_t time = time_of_end(&tail->trace, number, process->ends_queued);
        if (time > process->horizon)
            break;
        wispi_queue_sweep(&tail->demux, number, time);
    }
    if (tail->is_last) {
        wispi_queue_sweep(&tail->demux, number, wispi_process_at(&tail->trace, number)->last_time);
        wispi_queue_sweep(&tail->demux, number, INT64_MAX);
    }
}

static uint64_t unread_bytes(const wispi_trace *trace, const wispi_track_info *track,
                             const live_thread *thread)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < track->chunk_count; i++)
        bytes += unread_size(wispi_chunk_at(trace, track->first_chunk + i), thread);
    return bytes;
}

static bool visit_explicit_of(const wispi_trace *trace, const wispi_track_info *track,
                              const live_thread *thread, wispi_array *buffer, tail_visitor *visit,
                              void *context)
{
    for (size_t i = 0; i < track->chunk_count; i++) {
        wispi_chunk *chunk = wispi_chunk_at(trace, track->first_chunk + i);
        if (chunk->holds_explicit && unread_size(chunk, thread) &&
            !visit_explicit(trace, track->process, open_unread(trace, chunk, thread, buffer).rest,
                            visit, context))
            return false;
    }
    return true;
}

/* Puts each thread that has something new on the heap, by the time of its first event. */
static bool resume_threads(trace_tail *tail, wispi_array *heap, wispi_array *buffer,
                           tail_visitor *visit, void *context)
{
    wispi_trace *trace = &tail->trace;
    const wispi_source *source = trace->sources.items;
    uint64_t new_bytes = 0;
    bool goes_on = true, has_held = false;
    for (uint32_t i = 0; goes_on && i < trace->tracks.count; i++) {
        wispi_track_info *track = wispi_track_at(trace, i);
        if (!track->is_thread || (!track->chunk_count && !tail->is_last))
            continue;
        uint32_t index = thread_of(tail, track);
        live_thread *thread = thread_at(tail, index);
        new_bytes += unread_bytes(trace, track, thread);
        if (hold_back(trace, track, thread, process_at(tail, track->process)->horizon, buffer))
            has_held = true;
        if (!unread_bytes(trace, track, thread) && !tail->is_last)
            continue;
        goes_on = visit_explicit_of(trace, track, thread, buffer, visit, context);
        resume_thread(thread, &tail->demux, i);
        if (step_thread(thread, tail->is_last))
            wispi_heap_push(heap, (uint64_t)thread->time, i, index);
    }
    tail->turned =
        source->header.flags & WISPI_FILE_RING ? (double)new_bytes / (double)source->size : 0;
    tail->time_given = has_held ? tail->time_given : tail->time;
    return goes_on;
}

static uint64_t count_missed(trace_tail *tail)
{
    const wispi_source *source = tail->trace.sources.items;
    uint64_t recorded = tail->trace.uncounted_lost + source->header.lost, read = 0;
    EACH (wispi_track_info, track, tail->trace.tracks)
        recorded += tail->is_last ? track->events : 0;
    EACH (live_thread, thread, tail->threads) {
        recorded += tail->is_last ? 0 : thread->events;
        read += thread->events_read;
    }
    return recorded - WISPI_MIN(read, recorded);
}

static bool visit_demuxed(trace_tail *tail, int64_t until, tail_visitor *visit, void *context)
{
    wispi_event event;
    while (wispi_demux_next(&tail->demux, until, &event))
        if (!visit(context, &event))
            return false;
    return true;
}

static bool visit_in_turn(trace_tail *tail, wispi_array *heap, tail_visitor *visit, void *context)
{
    while (heap->count) {
        wispi_ranked next = wispi_heap_pop(heap);
        const wispi_ranked *rival = wispi_heap_top(heap);
        live_thread *thread = thread_at(tail, next.item);
        do {
            if (rival && (uint64_t)thread->time > rival->rank) {
                wispi_heap_push(heap, (uint64_t)thread->time, next.tie, next.item);
                break;
            }
            if (!visit_demuxed(tail, WISPI_MAX(thread->time - 1, 0), visit, context) ||
                !visit(context, &thread->event))
                return false;
        } while (step_thread(thread, tail->is_last));
    }
    return visit_demuxed(tail, INT64_MAX, visit, context);
}

bool read_tail(trace_tail *tail, tail_visitor *visit, void *context)
{
    uint64_t used_ns = processor_ns();
    wispi_array heap = {0}, buffer = {0};
    /* Another process may lag behind this one. Each fiber keeps its own time from running back. */
    tail->demux.walk.now = 0;
    find_horizons(tail, &buffer);
    for (uint32_t i = 0; i < tail->trace.processes.count; i++)
        queue_sweeps(tail, i);
    bool goes_on = resume_threads(tail, &heap, &buffer, visit, context);
    tail->missed = count_missed(tail);
    tail->cost_ns += processor_ns() - used_ns;
    goes_on = goes_on && visit_in_turn(tail, &heap, visit, context);
    EACH (live_thread, thread, tail->threads)
        undo_cut(thread);
    wispi_array_free(&buffer);
    wispi_array_free(&heap);
    return goes_on && !should_stop(tail->status);
}

uint32_t recording_thread(const trace_tail *tail, const wispi_event *event)
{
    return wispi_track_at(&tail->trace, event->track)->is_thread ? event->track
                                                                 : wispi_demux_thread(&tail->demux);
}

int tail_rest_ms(const trace_tail *tail)
{
    uint64_t rest = REST_PER_COST * tail->cost_ns / MILLISECOND;
    /* To rest while a ring turns fast is to miss events. */
    return tail->turned > 1.0 / 16 ? 1 : (int)WISPI_MAX(rest, DEFAULT_REST_MS);
}

bool is_tail_recorded(const trace_tail *tail)
{
    return tail->handle >= 0 && wispi_os_is_in_use(tail->handle);
}

void close_tail(trace_tail *tail)
{
    EACH (live_thread, thread, tail->threads)
        wispi_walk_free(&thread->walk);
    wispi_array_free(&tail->threads);
    wispi_map_free(&tail->thread_numbers);
    wispi_array_free(&tail->processes);
    wispi_demux_free(&tail->demux);
    wispi_array_free(&tail->named);
    free_namer(&tail->namer);
    close_trace(&tail->trace);
}
