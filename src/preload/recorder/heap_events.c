/* Writes the heap's events, and has `wisp record` look at the memory when the process ends. */
#include "format/memory.h"
#include "format/short_blocks.h"
#include "preload/allocator.h"
#include "preload/recorder/unwinder.h"

#if CAN_UNWIND

static wisp_site heap_site = PROBE_SITE("malloc", "heap", 0);
static wisp_site mapping_site = PROBE_SITE("mmap", "heap", 0);

#ifdef __x86_64__
enum { TICK_GRAIN = WISPI_TSC_GRAIN };
#else
enum { TICK_GRAIN = 1 };
#endif

uint64_t heap_sample;
bool uses_slack;
static uint64_t first_heap_owner;

void begin_heap(uint64_t sample)
{
    heap_sample = sample;
    first_heap_owner = wispi_os_process_id();
}

/* Leaves the stream. A fence before the clock would cost a fifth more, so the reader allows for a
 * tick that was read a little early. A handler's events are moved into another chunk, and a fiber's
 * are read apart from its thread's, so neither can take steps from an earlier address. */
WISPI_INLINE void write_block(wispi_stream *stream, uint32_t kind, wispi_block block)
{
    wispi_writer *writer = &stream->writer;
    uint64_t now = wispi_cpu_ticks(), cursor = writer->cursor;
    uint64_t delta = (now - writer->last) & ~(uint64_t)(TICK_GRAIN - 1);
    WISPI_BARRIER();
    if (WISPI_LIKELY((delta | (now - stream->anchor)) < WISPI_ANCHOR_TICKS &&
                     !(block.address % WISPI_BLOCK_UNIT) &&
                     (kind == WISPI_FREE || block.has_size) && !stream->own_ticks &&
                     !stream->outer && !stream->fiber && wispi_uses_cpu_ticks(stream->recording) &&
                     wispi_used(cursor) + WISPI_MAX_SHORT_BLOCK <= WISPI_LOAD(&writer->limit))) {
        uint32_t size =
            wispi_put_short_block(writer->chunk + wispi_used(cursor),
                                  kind == WISPI_FREE ? WISPI_SHORT_FREE : WISPI_SHORT_ALLOC, delta,
                                  block, stream->last_block);
        stream->last_block = block.address;
        writer->last += delta;
        wispi_note_kind(stream, kind);
        wispi_publish(writer, writer->chunk, cursor + WISPI_ONE_EVENT + size);
    } else {
        wispi_value values[] = {wispi_uint(block.address), wispi_uint(block.size),
                                wispi_uint(block.stack_id)};
        wispi_write(stream, kind, heap_site.id, values, block.has_size ? 3 : 1);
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
    write_block(stream, WISPI_ALLOC,
                (wispi_block){block, size, stack_of_caller(stream, caller), true});
}

WISPI_INLINE void record_address(uint32_t kind, uintptr_t block)
{
    wispi_stream *stream = enter_at(&heap_site, WISPI_LOAD(&wispi_process.has_blocks));
    if (stream)
        write_block(stream, kind, (wispi_block){.address = block});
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
    ending->uses_slack = WISPI_LOAD(&uses_slack);
    return wispi_await_answer(recording, WISPI_ASK_SCAN,
                              &(wispi_function_key){&asker, (uintptr_t)ending}, NULL);
}

void ask_for_scan(heap_ending *ending)
{
    if (WISPI_LOAD(&wispi_process.has_blocks))
        wispi_run_guarded(await_scan, ending, 0, 0);
}

#endif
