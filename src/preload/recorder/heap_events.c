/* Writes the heap's events, and has `wisp record` look at the memory when the process ends. */
#include "format/memory.h"
#include "preload/allocator.h"
#include "preload/recorder/unwinder.h"

#if CAN_UNWIND

static wisp_site heap_site = PROBE_SITE("malloc", "heap", 0);
static wisp_site mapping_site = PROBE_SITE("mmap", "heap", 0);

uint64_t heap_sample;
static uint64_t first_heap_owner;

void begin_heap(uint64_t sample)
{
    heap_sample = sample;
    first_heap_owner = wispi_os_process_id();
}

/* Without a branch for each byte. It may write eight. */
WISPI_INLINE unsigned char *put_address(unsigned char *out, uint64_t address)
{
    if (WISPI_UNLIKELY(address >> 56))
        return wispi_put_varint(out, address);
    unsigned last = (63 - (unsigned)__builtin_clzll(address | 1)) / 7;
    address = (address & 0xfffffff) | (address >> 28) << 32;
    address = (address & 0x3fff00003fff) | (address & 0xfffc0000fffc000) << 2;
    address = (address & 0x7f007f007f007f) | (address & 0x3f803f803f803f80) << 1;
    address |= UINT64_C(0x80808080808080) >> (56 - 8 * last);
    memcpy(out, &address, sizeof address);
    return out + last + 1;
}

/* Writes the first `count` numbers, and leaves the stream. A fence before the clock would cost a
 * fifth more, so the reader allows for a tick that was read a little early. */
WISPI_INLINE void write_block(wispi_stream *stream, uint32_t kind, uint32_t count, uint64_t address,
                              uint64_t size, uint32_t stack)
{
    wispi_writer *writer = &stream->writer;

    uint64_t now = wispi_cpu_ticks(), delta = now - writer->last, cursor = writer->cursor;
    WISPI_BARRIER();
    if (WISPI_LIKELY(delta < 1u << WISPI_BEGIN_DELTA_BITS && !stream->own_ticks &&
                     wispi_uses_cpu_ticks(stream->recording) &&
                     wispi_used(cursor) + WISPI_EVENT_HEAD + 3 * WISPI_VALUE_HEAD <=
                         WISPI_LOAD(&writer->limit))) {
        unsigned char *out = writer->chunk + wispi_used(cursor);
        unsigned char *at = wispi_put_varint(wispi_put_varint(out + 2, delta), heap_site.id);
        *at++ = WISPI_UINT;
        at = put_address(at, address);
        if (count > 1) {
            *at++ = WISPI_UINT;
            at = wispi_put_varint(at, size);
            *at++ = WISPI_UINT;
            at = wispi_put_varint(at, stack);
        }
        writer->last = now;
        wispi_note_kind(stream, kind);
        wispi_publish(writer, writer->chunk,
                      cursor + WISPI_ONE_EVENT + wispi_close_event(out, at, kind));
    } else {
        wispi_value values[] = {wispi_uint(address), wispi_uint(size), wispi_uint(stack)};
        wispi_write(stream, kind, heap_site.id, values, count);
    }
    wispi_leave(stream);
}

void announce_heap(const char *trouble)
{
    static wisp_site key = PROBE_SITE(WISPI_NO_HEAP_FACT, "heap", 0);
    wispi_stream *stream = trouble ? NULL : enter_at(&heap_site, true);
    if (stream)
        wispi_leave(stream);
    if (trouble)
        wisp_info(&key, trouble, strlen(trouble));
}

static WISPI_NOINLINE void note_if_paused(void)
{
    const wispi_recording *recording = wispi_process.current;
    if (recording && recording->from_environment && !wispi_me.guarded && !has_older_blocks() &&
        (!WISPI_LOAD(&wispi_process.awake) ||
         WISPI_LOAD(&recording->page->control) & WISPI_CONTROL_PAUSED))
        wispi_note_gap(recording->page, WISPI_GAP_PAUSED);
}

void record_alloc(uintptr_t block, size_t size, const frame_registers *caller)
{
    wispi_stream *stream = enter_at(&heap_site, false);
    if (WISPI_UNLIKELY(!stream)) {
        note_if_paused();
        return;
    }
    if (WISPI_UNLIKELY(heap_sample) && !add_sampled_block(block)) {
        wispi_count_lost(stream, 1);
        wispi_leave(stream);
        return;
    }
    wispi_note_blocks();
    write_block(stream, WISPI_ALLOC, 3, block, size, stack_of_caller(stream, caller));
}

WISPI_INLINE void record_address(uint32_t kind, uintptr_t block)
{
    wispi_stream *stream = enter_at(&heap_site, WISPI_LOAD(&wispi_process.has_blocks));
    if (stream)
        write_block(stream, kind, 1, block, 0, 0);
}

void record_free(uintptr_t block)
{
    record_address(WISPI_FREE, block);
}

void record_failed_realloc(uintptr_t block)
{
    if (!heap_sample || add_sampled_block(block))
        record_address(WISPI_ALLOC, block);
}

void record_mapping(uintptr_t start, size_t size, const frame_registers *caller)
{
    wispi_stream *stream =
        enter_at(&mapping_site, !caller && WISPI_LOAD(&wispi_process.has_blocks));
    if (!stream) {
        if (caller)
            note_if_paused();
        return;
    }
    if (caller)
        wispi_note_blocks();
    wispi_value values[] = {wispi_uint(start), wispi_uint(size),
                            wispi_uint(stack_of_caller(stream, caller))};
    wispi_order_ticks();
    wispi_write(stream, caller ? WISPI_ALLOC : WISPI_FREE, mapping_site.id, values, caller ? 3 : 2);
    wispi_leave(stream);
}

static uint64_t await_scan(void *subject, uintptr_t first, uintptr_t second)
{
    heap_ending *ending = subject;
    wispi_recording *recording = wispi_process.current;
    uint64_t pid = wispi_os_process_id();
    char digits[24];
    (void)first, (void)second;
    if (!recording || !wispi_process.unshared->joined || recording->pid != pid ||
        WISPI_LOAD(&recording->was_truncated))
        return 0;
    wispi_builder number = wispi_build(digits, sizeof digits);
    wispi_add_number(&number, pid);
    wisp_site asker = {.name = digits, .file = ""};
    ending->trace_id = recording->file.id;
    ending->process = recording->process;
    ending->own_tid = wispi_os_thread_id();
    ending->has_older_blocks = has_older_blocks() || pid != first_heap_owner;
    return wispi_await_answer(recording, WISPI_ASK_SCAN,
                              &(wispi_function_key){&asker, (uintptr_t)ending}, NULL);
}

void ask_for_scan(heap_ending *ending)
{
    if (WISPI_LOAD(&wispi_process.has_blocks))
        wispi_run_guarded(await_scan, ending, 0, 0);
}

#endif
