/* The slow paths of preload/runtime_events.h. */
#if CAN_UNWIND

#include "preload/runtime_events.h"

enum { ROOM_FOR_A_WAIT = 2 * (WISPI_EVENT_HEAD + MAX_NUMBERS * WISPI_VALUE_HEAD) };

uint32_t record_slowly(uint32_t kind, wisp_site *site, event_time time, const uint64_t *numbers,
                       uint32_t count)
{
    wispi_relink(wispi_find_host());
    wispi_stream *stream = enter_at(site, false);
    wispi_value values[MAX_NUMBERS] = {{.type = WISPI_NOTHING}};
    if (!stream)
        return WISPI_TOKEN_NONE;
    uint32_t control = WISPI_ACQUIRE(&stream->recording->page->control);
    if (!(control & WISPI_CONTROL_PAUSED) && site->id < 1u << WISPI_SHORT_SITE_BITS &&
        WISPI_LOAD(&site->stamp) != control)
        WISPI_RELEASE(&site->stamp, control);
    for (uint32_t i = 0; i < count; i++)
        values[i] = wispi_uint(numbers[i]);
    if (kind == WISPI_BEGIN)
        return begin_span(stream, site, values, site->flags & WISPI_SITE_WAIT ? 1 : 0);
    wispi_write(stream, time == NOW ? kind : kind | WISPI_AT_ONCE, site->id, values, count);
    wispi_leave(stream);
    return WISPI_TOKEN_NONE;
}

static uint64_t intern_construct(void *kind, uintptr_t flags, uintptr_t address)
{
    struct {
        wispi_function_key key;
        char kind[16];
    } name;
    size_t size = strnlen(kind, sizeof name.kind);
    wisp_site model =
        PROBE_SITE("", "openmp", WISPI_SITE_FUNCTION | WISPI_SITE_SCOPED | WISPI_SITE_RUNTIME);
    if (!wispi_locate(address, &name.key))
        return 0;
    memcpy(name.kind, kind, size);
    model.flags |= (uint32_t)flags;
    model.name = (const char *)&name;
    model.name_size = (uint32_t)(sizeof name.key + size);
    return (uintptr_t)wispi_intern_site(&model, 0, strlen(model.category), 0);
}

wisp_site *find_construct(const char *kind, uint32_t flags, const void *return_address)
{
    uintptr_t call = (uintptr_t)return_address - (return_address != NULL);
    return (wisp_site *)wispi_run_aside(intern_construct, (void *)kind, flags, call);
}

uint64_t id_of_recording(void)
{
    static uint64_t id; /* A forked child asks before it has joined the recording. */
    const wispi_recording *recording = wispi_process.current;
    if (!WISPI_LOAD(&id) && recording)
        WISPI_STORE(&id, recording->page->header.id);
    return WISPI_LOAD(&id);
}

static uint64_t exchange_memory(void *memory, uintptr_t size, uintptr_t unused)
{
    (void)unused;
    if (!memory)
        return (uintptr_t)wispi_take_block_of(size);
    wispi_return_block(memory, size);
    return 0;
}

void *take_memory(size_t size)
{
    return (void *)wispi_run_guarded(exchange_memory, NULL, size, 0);
}

void return_memory(void *memory, size_t size)
{
    if (memory)
        wispi_run_guarded(exchange_memory, memory, size, 0);
}

uint64_t read_ticks(void)
{
    const wispi_stream *stream = wispi_me.stream;
    return stream && stream->recording && !wispi_me.guarded ? wispi_ticks(stream->recording) : 0;
}

/* A new chunk would begin after the mark, and time off the core before it must not pass for the
 * wait's. So both are seen to first. */
uint64_t mark_ticks(void)
{
    wispi_stream *stream = enter_at(NULL, false);
    if (stream) {
        wispi_note_time_off_core(stream);
        if (!wispi_has_room(&stream->writer, WISPI_BEGIN, ROOM_FOR_A_WAIT))
            wispi_make_room(stream, ROOM_FOR_A_WAIT);
        wispi_leave(stream);
    }
    return read_ticks();
}

/* Only arm64 says how fast its counter runs. Any x86-64 is near enough to 3 GHz. */
uint64_t ticks_in_microsecond(void)
{
    uint64_t rate = 3000000000;
    const wispi_recording *recording = wispi_process.current;
#ifdef __aarch64__
    __asm__("mrs %0, cntfrq_el0" : "=r"(rate));
#endif
    return recording && wispi_uses_cpu_ticks(recording) ? rate / 1000000 + 1 : 1000;
}

/* Returns false if there is no room in this chunk. */
static bool write_at(wispi_stream *stream, uint32_t kind, uint32_t site, const wispi_value *values,
                     uint32_t count, uint64_t tick)
{
    wispi_writer *writer = &stream->writer;
    uint64_t delta = (int64_t)(tick - writer->last) > 0 ? tick - writer->last : 0;
    if (!wispi_has_room(writer, kind, wispi_event_bound(values, count, 0)))
        return false;
    uint32_t size = wispi_encode(writer->chunk + wispi_used(writer->cursor), kind, delta, site,
                                 values, count, 0);
    writer->last += delta;
    wispi_publish(writer, writer->chunk, writer->cursor + WISPI_ONE_EVENT + size);
    return true;
}

/* Leaves the stream. */
static uint32_t begin_at(wispi_stream *stream, const wisp_site *site, const wispi_value *values,
                         uint32_t count, uint64_t tick)
{
    wispi_writer *writer = &stream->writer;
    if (!tick || stream->outer || writer->depth == writer->max_depth ||
        !write_at(stream, WISPI_BEGIN, site->id, values, count, tick))
        return begin_span(stream, site, values, count);
    uint32_t token = wispi_push(writer, site->id, writer->last, 1);
    wispi_leave(stream);
    return token;
}

uint32_t begin_span_at(wisp_site *site, uint64_t tick)
{
    wispi_stream *stream = enter_at(site, false);
    return stream ? begin_at(stream, site, &(wispi_value){.type = WISPI_NOTHING}, 1, tick)
                  : WISPI_TOKEN_NONE;
}

uint32_t begin_wait_at(wait_kind kind, const void *lock, const frame_registers *caller,
                       uint64_t tick)
{
    wispi_stream *stream = enter_at(wait_sites + kind, false);
    if (!stream)
        return WISPI_TOKEN_NONE;
    wispi_value values[] = {wispi_uint((uintptr_t)lock),
                            wispi_uint(stack_of_caller(stream, caller)),
                            wispi_uint(stack_of_lock(stream, lock))};
    return begin_at(stream, wait_sites + kind, values, WISPI_COUNT(values), tick);
}

void end_span_at(uint32_t token, uint64_t tick)
{
    wispi_stream *stream = token == WISPI_TOKEN_NONE ? NULL : wispi_enter(token);
    if (!stream)
        return;
    bool is_written = tick && !stream->outer && !stream->carries_scopes &&
                      token == stream->writer.depth &&
                      write_at(stream, WISPI_END, 0, NULL, 0, tick);
    if (is_written)
        stream->writer.depth--;
    wispi_leave(stream);
    if (!is_written)
        end_probed_span(token);
}

#endif
