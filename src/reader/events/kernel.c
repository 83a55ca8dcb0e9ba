#include "reader/events/kernel.h"

/* Each file has one at most. */
typedef struct wispi_kernel_stream {
    wispi_array buffer;
    wispi_bytes rest;
    wispi_raw_event next;
    size_t next_chunk;
    uint64_t ns;
    int64_t time;
    uint32_t process;
    uint32_t unknown_events; /* In its current chunk so far. */
} wispi_kernel_stream;

WISPI_PRIVATE bool wispi_is_kernel_in(const wispi_trace *trace, size_t chunk, uint32_t process)
{
    return chunk < trace->chunks.count && wispi_chunk_at(trace, chunk)->is_kernel &&
           wispi_chunk_at(trace, chunk)->process == process;
}

WISPI_PRIVATE bool wispi_is_of_kernel(uint32_t kind)
{
    return kind == WISPI_SAMPLE || wispi_is_switch(kind) || wispi_is_account(kind);
}

WISPI_PRIVATE bool wispi_move_kernel(const wispi_trace *trace, wispi_kernel_stream *stream)
{
    int64_t time;
    while (!wispi_take_event(&stream->rest, &stream->next)) {
        wispi_chunk *chunk;
        if (!wispi_is_kernel_in(trace, stream->next_chunk, stream->process))
            return false;
        chunk = wispi_chunk_at(trace, stream->next_chunk++);
        wispi_load_chunk(trace, chunk, &stream->buffer, &stream->rest);
        stream->ns = chunk->start.ns;
        stream->unknown_events = 0;
    }
    if (!wispi_is_of_kernel(stream->next.kind))
        WISPI_STORE(&wispi_chunk_at(trace, stream->next_chunk - 1)->unknown_events,
                    ++stream->unknown_events);
    stream->ns += stream->next.delta;
    time = wispi_time_of_ns(wispi_source_of(trace, stream->process), stream->ns);
    stream->time = WISPI_MAX(stream->time, time);
    return true;
}

WISPI_INTERNAL int64_t wispi_end_of_kernel(const wispi_trace *trace)
{
    wispi_kernel_stream stream;
    size_t i;
    memset(&stream, 0, sizeof stream);
    for (i = 0; i < trace->chunks.count; i++) {
        wispi_chunk *chunk = wispi_chunk_at(trace, i);
        if (!chunk->is_kernel)
            continue;
        chunk->time = wispi_time_of_ns(wispi_source_of(trace, chunk->process), chunk->start.ns);
        if (wispi_is_kernel_in(trace, i + 1, chunk->process))
            continue;
        stream.process = chunk->process;
        stream.next_chunk = i;
        while (wispi_move_kernel(trace, &stream))
            continue;
    }
    wispi_array_free(&stream.buffer);
    return stream.time;
}

WISPI_INTERNAL void wispi_kernel_reader_begin(wispi_kernel_reader *kernel_reader,
                                              const wispi_trace *trace)
{
    size_t i;
    memset(kernel_reader, 0, sizeof *kernel_reader);
    kernel_reader->trace = trace;
    for (i = 0; i < trace->chunks.count && trace->tasks.count; i++) {
        const wispi_chunk *chunk = wispi_chunk_at(trace, i);
        wispi_kernel_stream *stream;
        if (!chunk->is_kernel || (i && wispi_is_kernel_in(trace, i - 1, chunk->process)))
            continue;
        stream = WISPI_PUSH(wispi_kernel_stream, kernel_reader->streams);
        stream->process = chunk->process;
        stream->next_chunk = i;
        if (wispi_move_kernel(trace, stream))
            wispi_heap_push(&kernel_reader->heap, (uint64_t)stream->time, 0,
                            kernel_reader->streams.count - 1);
    }
}

WISPI_PRIVATE bool wispi_read_kernel(const wispi_trace *trace, const wispi_kernel_stream *stream,
                                     wispi_event *event)
{
    const wispi_raw_event *raw = &stream->next;
    uint32_t task = wispi_map_get(&trace->task_numbers, wispi_key(stream->process, raw->site));
    if (!task || !wispi_is_of_kernel(raw->kind))
        return false;
    memset(event, 0, sizeof *event);
    event->kind = raw->kind;
    event->track = WISPI_AT(wispi_task, trace->tasks, task - 1)->track - 1;
    event->time = stream->time;
    event->values = raw->values;
    if (raw->kind == WISPI_SAMPLE)
        wispi_read_sample(trace, stream->process, event);
    return true;
}

WISPI_PRIVATE wispi_kernel_stream *wispi_current_stream(const wispi_kernel_reader *kernel_reader)
{
    return WISPI_AT(wispi_kernel_stream, kernel_reader->streams, kernel_reader->current - 1);
}

WISPI_INTERNAL int64_t wispi_next_kernel_time(wispi_kernel_reader *kernel_reader)
{
    if (kernel_reader->current &&
        wispi_move_kernel(kernel_reader->trace, wispi_current_stream(kernel_reader)))
        wispi_heap_push(&kernel_reader->heap, (uint64_t)wispi_current_stream(kernel_reader)->time,
                        0, kernel_reader->current - 1);
    kernel_reader->current = 0;
    return kernel_reader->heap.count ? (int64_t)wispi_heap_top(&kernel_reader->heap)->rank
                                     : INT64_MAX;
}

WISPI_INTERNAL bool wispi_kernel_reader_next(wispi_kernel_reader *kernel_reader, int64_t until,
                                             wispi_event *event)
{
    do {
        if (wispi_next_kernel_time(kernel_reader) > until || !kernel_reader->heap.count)
            return false;
        kernel_reader->current = (uint32_t)wispi_heap_pop(&kernel_reader->heap).item + 1;
    } while (!wispi_read_kernel(kernel_reader->trace, wispi_current_stream(kernel_reader), event) ||
             (!kernel_reader->gives_accounts && wispi_is_account(event->kind)) ||
             (!kernel_reader->sees_hidden &&
              wispi_track_at(kernel_reader->trace, event->track)->hidden));
    return true;
}

WISPI_INTERNAL uint32_t wispi_kernel_process(const wispi_kernel_reader *kernel_reader)
{
    return wispi_current_stream(kernel_reader)->process;
}

WISPI_INTERNAL void wispi_kernel_reader_free(wispi_kernel_reader *kernel_reader)
{
    size_t i;
    for (i = 0; i < kernel_reader->streams.count; i++)
        wispi_array_free(&WISPI_AT(wispi_kernel_stream, kernel_reader->streams, i)->buffer);
    wispi_array_free(&kernel_reader->streams);
    wispi_array_free(&kernel_reader->heap);
}
