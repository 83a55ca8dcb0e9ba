#include "import/chunks.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

enum { FIRST_NAMED_ID = 1 << 30 }; /* For pids and tids that are strings. */

static void begin_chunk(chunk_writer *writer, chunk_stream *stream, int64_t time)
{
    size_t depth = stream->stack.count, listed = WISPI_MIN(depth, (size_t)WISPI_LISTED_SPANS);
    start_chunk(&writer->out, &stream->out, time);
    put_long(&stream->out, WISPI_DEPTH, 0, 0,
             (wispi_value[]){wispi_uint(depth), wispi_uint(listed)}, 2);
    for (size_t i = depth - listed; i < depth; i++) {
        const stacked_span *span = WISPI_AT(stacked_span, stream->stack, i);
        wispi_value age = wispi_uint((uint64_t)time - (uint64_t)span->start);
        put_long(&stream->out, WISPI_OPEN_SPAN, 0, span->site, &age, 1);
    }
}

/* Makes way for an event, and returns its delta. */
static inline uint64_t step_to(chunk_writer *writer, chunk_stream *stream, int64_t time)
{
    if (WISPI_UNLIKELY(needs_chunk(&stream->out)))
        begin_chunk(writer, stream, time);
    uint64_t delta = (uint64_t)time - (uint64_t)stream->out.time;
    stream->out.time = time;
    stream->out.events++;
    return delta;
}

/* ---- Names ---- */

static output_stream *names_of(chunk_writer *writer, uint32_t process)
{
    output_stream *names = WISPI_AT(output_stream, writer->names, process);
    names->process = process;
    names->time = writer->import->first_time;
    return names;
}

static void write_name(chunk_writer *writer, uint32_t process, uint32_t kind, uint32_t site,
                       const wispi_value *values, uint32_t count)
{
    put_name(&writer->out, names_of(writer, process), kind, site, values, count);
}

static wispi_value text_of(const chunk_writer *writer, uint32_t string)
{
    wispi_string text = wispi_string_at(&writer->import->strings, string);
    return wispi_text(text.bytes, text.size);
}

static void write_site(chunk_writer *writer, uint32_t process, uint32_t site)
{
    const imported_site *own = imported_site_at(writer->import, site);
    wispi_value values[] = {wispi_uint(own->flags), wispi_uint(0),
                            own->name ? text_of(writer, own->name) : wispi_text("(no name)", 9),
                            wispi_text("", 0), text_of(writer, own->category)};
    write_name(writer, process, WISPI_SITE, site, values, WISPI_COUNT(values));
}

static inline void name_site(chunk_writer *writer, uint32_t process, uint32_t site)
{
    uint32_t *last = WISPI_AT(uint32_t, writer->named_in, site);
    if (WISPI_LIKELY(*last == process + 1))
        return;
    if (*last)
        *wispi_map_at(&writer->named, wispi_key(*last - 1, site)) = 1;
    *last = process + 1;
    if (!wispi_map_get(&writer->named, wispi_key(process, site)))
        write_site(writer, process, site);
}

static wispi_value shown_id(given_id id)
{
    return wispi_uint(id.name ? FIRST_NAMED_ID + id.name : id.number);
}

static void write_process(chunk_writer *writer, uint32_t number, const imported_process *process)
{
    wispi_value last = wispi_uint((uint64_t)writer->import->last_time);
    wispi_value start[] = {shown_id(process->pid), wispi_uint(0), text_of(writer, process->name)};
    wispi_value end[] = {last, last, wispi_uint(WISPI_PROCESS_EXITED)};
    write_name(writer, number, WISPI_PROCESS, 0, start, WISPI_COUNT(start));
    write_name(writer, number, WISPI_PROCESS_END, 0, end, WISPI_COUNT(end));
}

static wispi_value name_of_lane(const chunk_writer *writer, const imported_thread *thread,
                                size_t lane, wispi_builder *name)
{
    wispi_string own = wispi_string_at(&writer->import->strings, thread->name);
    wispi_add_bytes(name, own.bytes, own.size);
    if (!own.size && thread->tid.number && thread->tid.number == thread->pid.number) {
        wispi_add(name, "main");
    } else if (!own.size) {
        wispi_add(name, "thread ");
        wispi_add_number(name, thread->tid.number);
    }
    if (lane) {
        wispi_add(name, " #");
        wispi_add_number(name, lane + 1);
    }
    return wispi_text(name->bytes, name->size);
}

/* ---- Threads ---- */

void open_stream(chunk_writer *writer, chunk_stream *stream, uint32_t thread, size_t lane)
{
    const imported_thread *own = imported_thread_at(writer->import, thread);
    char bytes[WISP_MAX_TEXT + 2];
    wispi_builder name = wispi_build(bytes, sizeof bytes);
    wispi_value tid = shown_id(own->tid), order = wispi_int(own->order);
    wispi_value label[] = {wispi_text(NULL, 0), name_of_lane(writer, own, lane, &name)};
    if (writer->streams == MAX_THREADS)
        set_error(
            writer->import->request->status,
            "%s: its threads and their overlapping spans need more lanes than the limit of %d",
            writer->import->request->path, MAX_THREADS);
    *stream = (chunk_stream){
        .out = {.process = *WISPI_AT(uint32_t, writer->process_numbers, own->process),
                .number = ++writer->streams}};
    write_name(writer, stream->out.process, WISPI_THREAD, stream->out.number, &tid, 1);
    write_name(writer, stream->out.process, WISPI_THREAD_NAME, stream->out.number, label, 2);
    if (own->has_order)
        write_name(writer, stream->out.process, WISPI_THREAD_ORDER, stream->out.number, &order, 1);
}

void close_stream(chunk_writer *writer, chunk_stream *stream)
{
    close_output_stream(&writer->out, &stream->out);
    wispi_array_free(&stream->stack);
}

void write_event(chunk_writer *writer, chunk_stream *stream, uint32_t kind, int64_t time,
                 uint32_t site, const wispi_value *values, uint32_t count)
{
    name_site(writer, stream->out.process, site);
    put_long(&stream->out, kind, step_to(writer, stream, time), site, values, count);
    stream->out.holds |= wispi_is_fiber_event(kind) ? WISPI_HOLDS_FIBERS : 0;
}

void write_begin(chunk_writer *writer, chunk_stream *stream, const stacked_span *span)
{
    wispi_array *stack = &stream->stack;
    name_site(writer, stream->out.process, span->site);
    uint64_t delta = step_to(writer, stream, span->start);
    if (delta < 1 << 14 && span->site <= UINT16_MAX) {
        uint32_t words = (uint32_t)delta << 2 | 1 | span->site << 16;
        memcpy(room_in(&stream->out.bytes, sizeof words), &words, sizeof words);
        stream->out.bytes.count += sizeof words;
    } else {
        put_long(&stream->out, WISPI_BEGIN, delta, span->site, NULL, 0);
    }
    if ((stack->count + 1) * sizeof *span > stack->capacity)
        wispi_reserve(stack, (stack->count + 1) * sizeof *span);
    *WISPI_AT(stacked_span, *stack, stack->count++) = *span;
}

void write_end(chunk_writer *writer, chunk_stream *stream)
{
    uint64_t delta = step_to(writer, stream, top_span(stream)->end);
    if (delta < 1 << 15) {
        uint16_t word = (uint16_t)(delta << 1);
        memcpy(room_in(&stream->out.bytes, sizeof word), &word, sizeof word);
        stream->out.bytes.count += sizeof word;
    } else {
        put_long(&stream->out, WISPI_END, delta, 0, NULL, 0);
    }
    stream->stack.count--;
}

/* ---- The file ---- */

void begin_chunks(chunk_writer *writer, importer *import, scratch_file *file)
{
    size_t count = import->processes.count;
    wispi_array ranked = {0};
    *writer = (chunk_writer){.import = import, .out = begin_output(file)};
    wispi_extend(&writer->named_in, sizeof(uint32_t), import->sites.count + 1);
    wispi_extend(&writer->names, sizeof(output_stream), count + 1);
    uint32_t *numbers = wispi_extend(&writer->process_numbers, sizeof *numbers, count);
    const imported_process *processes = import->processes.items;
    for (size_t i = 0; i < count; i++)
        wispi_heap_push(&ranked, (uint64_t)processes[i].order ^ (uint64_t)INT64_MIN, 0, i);
    for (uint32_t number = 1; ranked.count; number++) {
        size_t i = (size_t)wispi_heap_pop(&ranked).item;
        numbers[i] = number;
        write_process(writer, number, processes + i);
    }
    wispi_array_free(&ranked);
}

void finish_chunks(chunk_writer *writer)
{
    const importer *import = writer->import;
    char cut_at[24];
    snprintf(cut_at, sizeof cut_at, "%" PRIu64, import->cut_at);
    put_skipped(&writer->out, names_of(writer, 0), import->skipped);
    if (import->cut_at)
        put_info(&writer->out, names_of(writer, 0), "cut short at byte", wispi_c_string(cut_at));
    EACH (output_stream, names, writer->names)
        close_output_stream(&writer->out, names);
    finish_output(&writer->out, import->first_time,
                  import->wall_ns ? import->wall_ns + (uint64_t)import->first_time : 0,
                  import->lost);
    wispi_array_free(&writer->process_numbers);
    wispi_array_free(&writer->names);
    wispi_array_free(&writer->named_in);
    wispi_map_free(&writer->named);
}
