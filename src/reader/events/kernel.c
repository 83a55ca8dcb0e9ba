#include "reader/events/kernel.h"

/* Each file has one at most. */
typedef struct wispi_observed_stream {
    wispi_array buffer;
    wispi_bytes rest;
    wispi_raw_event next;
    size_t next_chunk;
    uint64_t ns;
    int64_t time;
    uint32_t process;
    uint32_t unknown_events; /* In its current chunk so far. */
} wispi_observed_stream;

WISPI_PRIVATE bool wispi_is_observed_in(const wispi_trace *trace, size_t chunk, uint32_t process)
{
    return chunk < trace->chunks.count && wispi_chunk_at(trace, chunk)->is_observed &&
           wispi_chunk_at(trace, chunk)->process == process;
}

WISPI_PRIVATE bool wispi_move_observed(const wispi_trace *trace, wispi_observed_stream *stream)
{
    int64_t time;
    while (!wispi_take_event(&stream->rest, &stream->next)) {
        wispi_chunk *chunk;
        if (!wispi_is_observed_in(trace, stream->next_chunk, stream->process))
            return false;
        chunk = wispi_chunk_at(trace, stream->next_chunk++);
        wispi_load_chunk(trace, chunk, &stream->buffer, &stream->rest);
        stream->ns = chunk->start.ns;
        stream->unknown_events = 0;
    }
    if (stream->next.kind != WISPI_SAMPLE && !wispi_is_switch(stream->next.kind))
        WISPI_STORE(&wispi_chunk_at(trace, stream->next_chunk - 1)->unknown_events,
                    ++stream->unknown_events);
    stream->ns += stream->next.delta;
    time = wispi_time_of_ns(wispi_source_of(trace, stream->process), stream->ns);
    stream->time = WISPI_MAX(stream->time, time);
    return true;
}

WISPI_INTERNAL int64_t wispi_end_of_observed(const wispi_trace *trace)
{
    wispi_observed_stream stream;
    size_t i;
    memset(&stream, 0, sizeof stream);
    for (i = 0; i < trace->chunks.count; i++) {
        wispi_chunk *chunk = wispi_chunk_at(trace, i);
        if (!chunk->is_observed)
            continue;
        chunk->time = wispi_time_of_ns(wispi_source_of(trace, chunk->process), chunk->start.ns);
        if (wispi_is_observed_in(trace, i + 1, chunk->process))
            continue;
        stream.process = chunk->process;
        stream.next_chunk = i;
        while (wispi_move_observed(trace, &stream))
            continue;
    }
    wispi_array_free(&stream.buffer);
    return stream.time;
}

WISPI_INTERNAL void wispi_observer_begin(wispi_observer *observer, const wispi_trace *trace)
{
    size_t i;
    memset(observer, 0, sizeof *observer);
    observer->trace = trace;
    for (i = 0; i < trace->chunks.count && trace->tasks.count; i++) {
        const wispi_chunk *chunk = wispi_chunk_at(trace, i);
        wispi_observed_stream *stream;
        if (!chunk->is_observed || (i && wispi_is_observed_in(trace, i - 1, chunk->process)))
            continue;
        stream = WISPI_PUSH(wispi_observed_stream, observer->streams);
        stream->process = chunk->process;
        stream->next_chunk = i;
        if (wispi_move_observed(trace, stream))
            wispi_heap_push(&observer->heap, (uint64_t)stream->time, 0,
                            observer->streams.count - 1);
    }
}

WISPI_PRIVATE bool wispi_read_observed(const wispi_trace *trace,
                                       const wispi_observed_stream *stream, wispi_event *event)
{
    const wispi_raw_event *raw = &stream->next;
    uint32_t task = wispi_map_get(&trace->task_numbers, wispi_key(stream->process, raw->site));
    if (!task || (raw->kind != WISPI_SAMPLE && !wispi_is_switch(raw->kind)))
        return false;
    memset(event, 0, sizeof *event);
    event->kind = raw->kind;
    event->track = WISPI_AT(wispi_task, trace->tasks, task - 1)->track - 1;
    event->time = stream->time;
    event->values = raw->values;
    if (raw->kind == WISPI_SAMPLE)
        wispi_read_sample(trace, stream->process, event);
    return !wispi_track_at(trace, event->track)->hidden;
}

WISPI_PRIVATE wispi_observed_stream *wispi_current_stream(const wispi_observer *observer)
{
    return WISPI_AT(wispi_observed_stream, observer->streams, observer->current - 1);
}

WISPI_INTERNAL int64_t wispi_next_observed_time(wispi_observer *observer)
{
    if (observer->current && wispi_move_observed(observer->trace, wispi_current_stream(observer)))
        wispi_heap_push(&observer->heap, (uint64_t)wispi_current_stream(observer)->time, 0,
                        observer->current - 1);
    observer->current = 0;
    return observer->heap.count ? (int64_t)wispi_heap_top(&observer->heap)->rank : INT64_MAX;
}

WISPI_INTERNAL bool wispi_observer_next(wispi_observer *observer, int64_t until, wispi_event *event)
{
    do {
        if (wispi_next_observed_time(observer) > until || !observer->heap.count)
            return false;
        observer->current = (uint32_t)wispi_heap_pop(&observer->heap).item + 1;
    } while (!wispi_read_observed(observer->trace, wispi_current_stream(observer), event));
    return true;
}

WISPI_INTERNAL void wispi_observer_free(wispi_observer *observer)
{
    size_t i;
    for (i = 0; i < observer->streams.count; i++)
        wispi_array_free(&WISPI_AT(wispi_observed_stream, observer->streams, i)->buffer);
    wispi_array_free(&observer->streams);
    wispi_array_free(&observer->heap);
}
