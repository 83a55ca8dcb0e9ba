#include "query/tail.h"

#include "base/memory.h"
#include "load/open.h"
#include "os/os.h"
#include "query/resume.h"

#include <stdlib.h>
#include <time.h>

enum {
    MILLISECOND = 1000000,
    DEFAULT_REST_MS = 10,
    REST_PER_COST = 5,
    HELD_UP_NS = 250 * MILLISECOND /* Between finding a call too short and taking it back. */
};

static uint64_t processor_ns(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * 1000 * MILLISECOND + (uint64_t)used.tv_nsec;
}

static resumable_walk *reader_at(const trace_tail *tail, size_t index)
{
    return WISPI_AT(resumable_walk, tail->readers, index);
}

static uint32_t reader_of(trace_tail *tail, const wispi_track_info *track)
{
    uint32_t process = wispi_process_at(&tail->trace, track->process)->number;
    uint32_t *number = wispi_map_at(&tail->reader_numbers, wispi_key(process, track->stream));
    if (!*number) {
        WISPI_PUSH(resumable_walk, tail->readers);
        *number = (uint32_t)tail->readers.count;
    }
    return *number - 1;
}

/* The chunk that was read last may have grown since. */
static bool is_wanted(void *context, const wispi_chunk_header *header)
{
    const trace_tail *tail = context;
    uint32_t number =
        wispi_map_get(&tail->reader_numbers, wispi_key(header->process, header->stream));
    return !number || header->sequence >= reader_at(tail, number - 1)->sequence;
}

/* Each opening numbers processes and sites afresh. The file's own ids link them. */
static void renumber_open_spans(trace_tail *tail, const wispi_trace *old)
{
    const wispi_trace *trace = &tail->trace;
    uint32_t *sites = allocate(old->sites.ends.count + 1, sizeof *sites);
    wispi_map processes = {0};
    for (uint32_t i = 0; i < trace->processes.count; i++)
        *wispi_map_at(&processes, wispi_process_at(trace, i)->number) = i + 1;
    for (size_t i = 0; old->site_numbers.count && i <= old->site_numbers.mask; i++) {
        const wispi_map_entry *entry = old->site_numbers.entries + i;
        if (!entry->taken || !entry->value || sites[entry->value])
            continue;
        uint32_t process =
            wispi_map_get(&processes, wispi_process_at(old, entry->key >> 32)->number);
        sites[entry->value] =
            wispi_map_get(&trace->site_numbers, wispi_key(process - 1, (uint32_t)entry->key));
    }
    EACH (resumable_walk, reader, tail->readers)
        EACH (wispi_span, span, reader->walk.stack)
            span->site = sites[span->site];
    wispi_map_free(&processes);
    free(sites);
}

void poll_tail(trace_tail *tail, bool is_last)
{
    wispi_live live = {.now_ns = wispi_os_monotonic_ns, .wants = is_wanted, .context = tail};
    uint64_t began_ns = wispi_os_monotonic_ns(), used_ns = processor_ns();
    wispi_trace old = tail->trace;
    open_unnamed_trace(&tail->trace, tail->path, tail->handle, is_last ? NULL : &live);
    renumber_open_spans(tail, &old);
    close_trace(&old);
    tail->cost_ns = processor_ns() - used_ns;
    wispi_array_free(&tail->named);
    tail->named = name_functions_with(&tail->namer, &tail->trace);
    tail->time = wispi_time_of_ns(tail->trace.sources.items, began_ns);
    tail->is_last = is_last;
    tail->has_fibers = tail->has_fibers || tail->trace.fiber_numbers.count;
}

/* Calls that began before this have outlasted --min-time. */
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

/* They are stored whole and in any order, so each is given as it comes, with no nesting. */
static bool visit_timed(const wispi_trace *trace, uint32_t process, wispi_bytes events,
                        tail_visitor *visit, void *context)
{
    wispi_raw_event raw;
    while (wispi_take_event(&events, &raw)) {
        if (raw.kind != WISPI_SPAN_AT)
            continue;
        uint64_t key = wispi_key(process, (uint32_t)wispi_take_integer(&raw.values));
        uint32_t track = wispi_map_get(&trace->explicit_numbers, key);
        wispi_span span = {
            .start =
                wispi_time_of_ns(wispi_source_of(trace, process), wispi_take_integer(&raw.values)),
            .site = wispi_map_get(&trace->site_numbers, wispi_key(process, raw.site)),
            .level = 1};
        uint64_t duration = wispi_take_integer(&raw.values);
        wispi_event begin = {.kind = WISPI_BEGIN,
                             .site = span.site,
                             .track = track - 1,
                             .time = span.start,
                             .span = &span},
                    end = begin;
        end.kind = WISPI_END;
        end.time += (int64_t)WISPI_MIN(duration, (uint64_t)(WISPI_END_OF_TIME - span.start));
        if (track && !(visit(context, &begin) && visit(context, &end)))
            return false;
    }
    return true;
}

static bool survey_track(trace_tail *tail, const wispi_track_info *track, wispi_array *buffer,
                         tail_visitor *visit, void *context)
{
    const wispi_source *source = tail->trace.sources.items;
    const resumable_walk *reader = reader_at(tail, reader_of(tail, track));
    for (size_t i = 0; i < track->chunk_count; i++) {
        wispi_chunk *chunk = wispi_chunk_at(&tail->trace, track->first_chunk + i);
        uint32_t read = chunk->sequence == reader->sequence ? reader->offset : 0;
        if (read >= chunk->size)
            continue;
        if (source->header.flags & WISPI_FILE_RING)
            tail->turned += (double)(chunk->size - read) / (double)source->size;
        if (chunk->holds_explicit &&
            !visit_timed(&tail->trace, track->process,
                         unread_events(&tail->trace, chunk, reader, buffer), visit, context))
            return false;
    }
    return true;
}

/* Puts each thread that has something new on the heap, by the time of its first event. */
static bool resume_threads(trace_tail *tail, wispi_array *heap, tail_visitor *visit, void *context)
{
    wispi_trace *trace = &tail->trace;
    uint64_t recorded = trace->uncounted_lost, read = 0;
    int64_t settled = settled_time(tail);
    wispi_array buffer = {0};
    bool goes_on = true;
    for (uint32_t i = 0; goes_on && i < trace->tracks.count; i++) {
        wispi_track_info *track = wispi_track_at(trace, i);
        if (!track->is_thread)
            continue;
        uint32_t index = reader_of(tail, track);
        resumable_walk *reader = reader_at(tail, index);
        trim_track(trace, track, reader, settled, &buffer);
        goes_on = survey_track(tail, track, &buffer, visit, context);
        if (track->chunk_count)
            resume_walk(reader, trace, i);
        if (track->chunk_count && step_walk(reader, tail->is_last))
            wispi_heap_push(heap, (uint64_t)reader->time, i, index);
        recorded += tail->is_last ? track->events : reader->events;
    }
    EACH (resumable_walk, reader, tail->readers)
        read += reader->events_read;
    recorded += WISPI_AT(wispi_source, trace->sources, 0)->header.lost;
    tail->missed = recorded - WISPI_MIN(read, recorded);
    wispi_array_free(&buffer);
    return goes_on;
}

bool read_tail(trace_tail *tail, tail_visitor *visit, void *context)
{
    uint64_t used_ns = processor_ns();
    wispi_array heap = {0};
    tail->turned = 0;
    bool goes_on = resume_threads(tail, &heap, visit, context);
    tail->cost_ns += processor_ns() - used_ns;
    while (goes_on && heap.count) {
        wispi_ranked next = wispi_heap_pop(&heap);
        const wispi_ranked *rival = wispi_heap_top(&heap);
        resumable_walk *reader = reader_at(tail, next.item);
        while ((goes_on = visit(context, &reader->event)) && step_walk(reader, tail->is_last)) {
            if (rival && (uint64_t)reader->time > rival->rank) {
                wispi_heap_push(&heap, (uint64_t)reader->time, next.tie, next.item);
                break;
            }
        }
    }
    wispi_array_free(&heap);
    return goes_on;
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
    EACH (resumable_walk, reader, tail->readers)
        wispi_walk_free(&reader->walk);
    wispi_array_free(&tail->readers);
    wispi_map_free(&tail->reader_numbers);
    wispi_array_free(&tail->named);
    free_namer(&tail->namer);
    close_trace(&tail->trace);
}
