/* Switches between fibers, and tells the trace of them. */
#include "recorder/fibers/fibers.h"

enum { WISPI_SWITCH_SIZE = WISPI_EVENT_HEAD + 2 * WISPI_VALUE_HEAD };

WISPI_INLINE void wispi_load_context(wispi_stream *stream, const wispi_context *context)
{
    stream->writer.stack = context->stack;
    stream->writer.depth = context->depth;
    stream->writer.max_depth = context->max_depth;
    stream->calls = context->calls;
    if (WISPI_UNLIKELY(wispi_me.suppressed))
        stream->calls.quick_count = 0;
    if (WISPI_UNLIKELY(stream->carries_scopes != context->carries_scopes))
        wispi_set_carrying(stream, context->carries_scopes);
}

/* Puts the stacks that are in the writer away. Returns false if they are to be freed, and then
 * gives the fiber too, if that is also to be freed. */
WISPI_INLINE bool wispi_put_away(wispi_stream *stream, wispi_fiber **ended)
{
    wispi_fiber *fiber = stream->fiber;
    bool is_ours, is_kept;
    if (!fiber) {
        wispi_save_context(stream, &stream->own);
        return true;
    }
    wispi_lock_fiber(stream, fiber);
    is_ours = fiber->runner == stream;
    is_kept = is_ours && !fiber->has_ended;
    if (WISPI_LIKELY(is_kept)) {
        wispi_save_context(stream, &fiber->context);
        fiber->left_at = stream->writer.last;
    }
    if (WISPI_LIKELY(is_ours))
        fiber->runner = NULL;
    wispi_unlock_fiber(stream, fiber);
    *ended = is_ours ? fiber : NULL;
    return is_kept;
}

WISPI_PRIVATE void wispi_drop_stacks(wispi_stream *stream, wispi_fiber *ended)
{
    wispi_context context;
    wispi_save_context(stream, &context);
    wispi_free_context(&context, ended);
}

WISPI_INTERNAL void wispi_leave_fiber(wispi_stream *stream)
{
    wispi_fiber *ended = NULL;
    if (!stream->fiber)
        return;
    if (!wispi_put_away(stream, &ended))
        wispi_drop_stacks(stream, ended);
    wispi_load_context(stream, &stream->own);
    stream->fiber = NULL;
}

/* For a locked fiber that is new to this recording, or that another thread has not yet left. */
WISPI_PRIVATE WISPI_NOINLINE bool wispi_ready_fiber(wispi_stream *stream, wispi_fiber *fiber)
{
    wispi_context *context = &fiber->context, theirs;
    bool ok = true;
    if (fiber->runner) {
        wispi_guard guard;
        wispi_save_context(fiber->runner, &theirs);
        if (!wispi_raise_guard(&guard))
            return false;
        ok = wispi_copy_context(context, &theirs);
        wispi_lower_guard(&guard);
    }
    if (fiber->epoch != stream->epoch) {
        stream->forgot_begins = stream->forgot_begins || context->depth || context->stack->skipped;
        context->depth = context->stack->skipped = 0;
        context->calls.count = context->calls.quick_count = context->calls.overflow = 0;
        fiber->left_at = 0;
    }
    return ok;
}

WISPI_INTERNAL uint32_t wispi_put_fiber(wispi_stream *stream, unsigned char *out, uint64_t now,
                                        uint32_t max_listed)
{
    wispi_fiber *fiber = stream->fiber;
    wispi_value values[2 + (int)WISPI_KEPT_FIBER_NAME / (int)WISPI_VALUE_HEAD];
    wispi_bytes name = {fiber->name, fiber->name};
    uint32_t count = 2, size;
    wispi_lock_fiber(stream, fiber);
    name.end += fiber->number == stream->fiber_number ? fiber->name_size : 0;
    values[0] = wispi_uint(fiber->id);
    values[1] = wispi_uint(now - stream->fiber_since);
    while (name.at < name.end && count < WISPI_COUNT(values))
        values[count++] = wispi_take_value(&name);
    size = wispi_encode(out, WISPI_ON_FIBER, 0, stream->fiber_number, values, count,
                        WISPI_KEPT_FIBER_NAME);
    wispi_unlock_fiber(stream, fiber);
    return size + wispi_put_checkpoint(out + size, stream->writer.stack, stream->writer.depth, now,
                                       max_listed);
}

/* A ring may have overwritten all that it said of the fiber before. */
WISPI_PRIVATE WISPI_NOINLINE void wispi_repeat_fiber(wispi_stream *stream)
{
    wispi_writer *writer = &stream->writer;
    uint32_t most = wispi_max_listed(&stream->slot) / 2;
    uint32_t bound =
        WISPI_SWITCH_SIZE * (2 + WISPI_MIN(writer->depth, most) / 2) + WISPI_KEPT_FIBER_NAME + 32;
    if (wispi_used(writer->cursor) + bound > WISPI_LOAD(&writer->limit))
        wispi_make_room(stream, bound);
    else
        wispi_publish(writer, writer->chunk,
                      writer->cursor + wispi_put_fiber(stream,
                                                       writer->chunk + wispi_used(writer->cursor),
                                                       writer->last, most));
}

/* The reader orders a fiber's runs by time, so a switch must come later than the fiber's last
 * event. The counter may be coarse, and another core's may be a little ahead. Returns the tick. */
WISPI_INLINE uint64_t wispi_await_tick(uint64_t now, uint64_t earliest)
{
    enum { skew = 4096 };
    while (earliest - now - 1 < skew)
        now = wispi_cpu_ticks();
    return now;
}

WISPI_PRIVATE void wispi_write_switch(wispi_stream *stream, uint32_t number, uint32_t depth,
                                      uint64_t id)
{
    wispi_value values[2];
    values[0] = wispi_uint(depth);
    values[1] = wispi_uint(id);
    wispi_order_ticks();
    if (number && wispi_uses_cpu_ticks(stream->recording)) {
        uint64_t now = wispi_cpu_ticks();
        (void)wispi_await_tick(now, now + 1);
    }
    wispi_write(stream, WISPI_FIBER, number, values, id ? 2 : 1);
}

WISPI_PRIVATE WISPI_NOINLINE void wispi_free_left_fiber(wispi_stream *stream, wispi_fiber *ended)
{
    wispi_guard guard;
    if (wispi_begin_locked(&guard)) {
        wispi_drop_stacks(stream, ended);
        wispi_end_locked(&guard);
    }
}

/* The fiber that is left is also the next if another thread has run it meanwhile. */
WISPI_INLINE void wispi_swap_stacks(wispi_stream *stream, wispi_fiber *next,
                                    const wispi_context *context, uint32_t number)
{
    wispi_fiber *ended = NULL;
    if (WISPI_UNLIKELY((next && next == stream->fiber) || !wispi_put_away(stream, &ended)))
        wispi_free_left_fiber(stream, ended);
    wispi_load_context(stream, context);
    stream->fiber = next;
    stream->fiber_number = number;
}

/* The event comes first, so that a chunk which it opens tells of the stacks as they were. */
WISPI_PRIVATE void wispi_switch_to(wispi_stream *stream, uint64_t id)
{
    wispi_fiber *next = id ? wispi_find_fiber(stream, id, true) : NULL;
    const wispi_context *context = next ? &next->context : &stream->own;
    uint32_t number = next ? next->number : 0;
    bool is_new = next && next->epoch != stream->epoch;
    bool stays = next ? next->runner == stream : !stream->fiber;
    bool fails =
        next ? !stays && (is_new || next->runner) && !wispi_ready_fiber(stream, next) : id != 0;
    if (next && !fails) {
        next->runner = stream;
        next->epoch = stream->epoch;
    }
    if (next)
        wispi_unlock_fiber(stream, next);
    if (WISPI_UNLIKELY(fails))
        wispi_count_lost(stream, 1);
    if (WISPI_UNLIKELY(fails || stays))
        return;
    wispi_write_switch(stream, number, context->depth, is_new ? id : 0);
    wispi_swap_stacks(stream, next, context, number);
    stream->fiber_since = stream->writer.last;
    stream->uses_fibers = true;
    stream->switch_ticket =
        wispi_uses_cpu_ticks(stream->recording) && !is_new && !wispi_times_threads(stream)
            ? stream->quick_ticket
            : 0;
    stream->switched_at = is_new ? wispi_stack_position() : 0;
    if (WISPI_UNLIKELY(next && stream->slot.is_segment && stream->writer.chunk) &&
        next->listed_in != wispi_chunk_in(&stream->slot)->serial) {
        next->listed_in = wispi_chunk_in(&stream->slot)->serial;
        wispi_repeat_fiber(stream);
    }
}

/* A handler that interrupts an event cannot take the writer's stacks from under it. */
WISPI_INLINE wispi_stream *wispi_enter_root(void)
{
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    if (WISPI_LIKELY(!stream || !stream->outer))
        return stream;
    wispi_count_lost(stream, 1);
    wispi_leave(stream);
    return NULL;
}

WISPI_PRIVATE WISPI_NOINLINE void wispi_switch_slow(uint64_t id)
{
    wispi_stream *stream = wispi_enter_root();
    if (stream) {
        wispi_switch_to(stream, id);
        wispi_leave(stream);
    }
}

/* Makes the stream the runner of a fiber that has nothing unusual about it, or returns NULL. */
WISPI_INLINE wispi_fiber *wispi_try_take_fiber(wispi_stream *stream, uint64_t id)
{
    wispi_fiber *fiber = wispi_look_up_fiber(id);
    bool is_usual;
    if (WISPI_UNLIKELY(!fiber || WISPI_SWAP(&fiber->lock, 1u)))
        return NULL;
    stream->held_lock = &fiber->lock;
    WISPI_BARRIER();
    is_usual =
        WISPI_LOAD(&fiber->id) == id && !fiber->has_ended && !fiber->runner &&
        fiber->epoch == stream->epoch &&
        (!stream->slot.is_segment || fiber->listed_in == wispi_chunk_in(&stream->slot)->serial);
    if (WISPI_LIKELY(is_usual))
        fiber->runner = stream;
    wispi_unlock_fiber(stream, fiber);
    return is_usual ? fiber : NULL;
}

/* Its varints are padded, so that it takes two stores and no loop. */
WISPI_INLINE uint32_t wispi_put_switch(unsigned char *out, uint64_t delta, uint64_t number,
                                       uint32_t depth)
{
    uint64_t head = (WISPI_FIBER << 2 | 3) | (delta & 0x7f) << 16 | delta >> 7 << 24 |
                    (number & 0x7f) << 32 | (number >> 7 & 0x7f) << 40 | UINT64_C(0x8000800400);
    uint16_t value = (uint16_t)(WISPI_UINT | depth << 8);
    uint32_t is_long = number >= 1u << 14;
    if (WISPI_UNLIKELY(is_long)) {
        head += number >> 14 << 48 | UINT64_C(0x800000000100);
        out[9] = WISPI_NOTHING;
    }
    WISPI_MEMCPY(out, &head, sizeof head);
    WISPI_MEMCPY(out + 6 + is_long, &value, sizeof value);
    return 8 + 2 * is_long;
}

WISPI_PRIVATE WISPI_NOINLINE uint32_t wispi_put_odd_switch(const wispi_stream *stream,
                                                           unsigned char *out, uint64_t *now,
                                                           uint64_t earliest)
{
    wispi_value depth = wispi_uint(stream->writer.depth);
    *now = wispi_await_tick(*now, earliest);
    return wispi_encode(out, WISPI_FIBER, *now - stream->writer.last, stream->fiber_number, &depth,
                        1, 0);
}

/* Does all or nothing, on a stream that is marked busy. The clock comes last, since the locks would
 * wait for it. The room kept past the limit is there even if a handler zeroes that meanwhile. */
WISPI_INLINE bool wispi_try_switch(wispi_stream *stream, uint64_t id)
{
    wispi_writer *writer = &stream->writer;
    const wispi_context *context = &stream->own;
    uint64_t cursor = writer->cursor, earliest = writer->last, now;
    wispi_fiber *next = NULL;
    uint32_t number = 0;
    unsigned char *out;
    if (WISPI_UNLIKELY(wispi_used(cursor) >= WISPI_LOAD(&writer->limit) ||
                       (!id && !stream->fiber) ||
                       (id && !(next = wispi_try_take_fiber(stream, id)))))
        return false;
    if (next) {
        context = &next->context;
        number = next->number;
        earliest = next->left_at + 1;
    }
    wispi_swap_stacks(stream, next, context, number);
    wispi_note_holding(stream, WISPI_HOLDS_FIBERS);
    out = writer->chunk + wispi_used(cursor);
    now = wispi_cpu_ticks();
    if (WISPI_LIKELY(now - writer->last < 1u << WISPI_BEGIN_DELTA_BITS && now >= earliest &&
                     number < 1u << 21 && writer->depth < 1u << 7))
        cursor += wispi_put_switch(out, now - writer->last, number, writer->depth);
    else {
        uint64_t later = now;
        cursor += wispi_put_odd_switch(stream, out, &later, earliest);
        now = later;
    }
    writer->last = stream->fiber_since = now;
    wispi_publish(writer, writer->chunk, cursor + WISPI_ONE_EVENT);
    return true;
}

WISPI_INTERNAL void wispi_host_switch_fiber(uint64_t id)
{
    wispi_stream *stream = wispi_me.stream;
    if (WISPI_LIKELY(stream && stream->switch_ticket &&
                     wispi_is_idle(&stream->writer, stream->switch_ticket))) {
        bool done;
        wispi_store_stack_position(&stream->writer.state);
        WISPI_BARRIER();
        done = wispi_try_switch(stream, id);
        wispi_leave(stream);
        if (WISPI_LIKELY(done))
            return;
    }
    wispi_switch_slow(id);
}

WISPI_PRIVATE void wispi_keep_fiber_name(wispi_fiber *fiber, const wispi_value *values,
                                         uint32_t count)
{
    uint32_t text_left = WISPI_KEPT_FIBER_NAME / 2, i;
    unsigned char *at = fiber->name;
    bool fits =
        wispi_event_bound(values, count, text_left) - WISPI_EVENT_HEAD <= sizeof fiber->name;
    for (i = 0; fits && i < count; i++)
        at = wispi_put_value(at, values + i, &text_left);
    fiber->name_size = (uint8_t)(at - fiber->name);
}

WISPI_INTERNAL void wispi_host_describe_fiber(uint32_t kind, uint64_t id, const wispi_value *values,
                                              uint32_t count)
{
    wispi_stream *stream = id ? wispi_enter_root() : NULL;
    wispi_fiber *fiber = stream ? wispi_find_fiber(stream, id, kind != WISPI_FIBER_END) : NULL;
    if (fiber) {
        uint32_t number = fiber->number;
        if (kind == WISPI_FIBER_END) {
            wispi_forget_fiber(stream, fiber);
        } else {
            wispi_keep_fiber_name(fiber, values, count);
            wispi_unlock_fiber(stream, fiber);
        }
        wispi_write(stream, kind, number, values, count);
    }
    if (stream)
        wispi_leave(stream);
}
