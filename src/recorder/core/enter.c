/* Finds the stream for an event when the thread's own is missing, stopped or busy. */
#include "recorder/fibers/fibers.h"

enum {
#ifdef WISPI_UNDER_TSAN
    WISPI_SIGNAL_FRAME = 16, /* It calls a handler as a function. */
#else
    /* A signal's frame alone is larger than this on every system. */
    WISPI_SIGNAL_FRAME = 512,
#endif
    WISPI_MAX_NESTING = 8
};

WISPI_INTERNAL uint32_t wispi_base_depth(const wispi_stream *stream)
{
    uint32_t depth = 0;
    for (stream = stream->outer; stream; stream = stream->outer)
        depth += stream->writer.depth;
    return depth;
}

WISPI_INTERNAL uint32_t wispi_outer_calls(const wispi_stream *stream)
{
    uint32_t depth = 0;
    for (stream = stream->outer; stream; stream = stream->outer)
        depth += stream->calls.count ? stream->calls.stack[stream->calls.count].depth : 0;
    return depth;
}

WISPI_INTERNAL void wispi_abandon(wispi_stream *stream)
{
    if (stream->held_lock)
        WISPI_RELEASE(stream->held_lock, 0u);
    stream->held_lock = NULL;
    stream->abandoned = true;
    WISPI_STORE(&stream->interrupted, 1u);
    WISPI_STORE(&stream->writer.limit, 0u);
    wispi_leave(stream);
}

/* A stream stays busy if a handler left by siglongjmp. Code that runs no deeper than the
 * interrupted event did, or ends a scope that was open around it, cannot be that handler. */
WISPI_PRIVATE bool wispi_was_abandoned(const wispi_stream *stream, uintptr_t position,
                                       uint32_t token)
{
    wispi_stack_range signals;
    if (token != WISPI_TOKEN_NONE && token <= wispi_base_depth(stream) + stream->writer.depth)
        return true;
    if (position + WISPI_SIGNAL_FRAME <= WISPI_LOAD(&stream->writer.state))
        return false;
    signals = wispi_signal_stack_range();
    return position - signals.start >= signals.size;
}

WISPI_PRIVATE uint64_t wispi_nesting_side_task(void *outer, uintptr_t first, uintptr_t second)
{
    (void)first, (void)second;
    return ((wispi_stream *)outer)->nested || wispi_add_nested((wispi_stream *)outer);
}

WISPI_PRIVATE wispi_stream *wispi_nested_in(wispi_stream *outer, uint32_t nesting)
{
    if (!outer->nested && nesting < WISPI_MAX_NESTING)
        wispi_run_guarded(wispi_nesting_side_task, outer, 0, 0);
    if (!outer->nested)
        wispi_count_lost(outer, 1);
    WISPI_STORE(&outer->interrupted, 1u);
    WISPI_STORE(&outer->writer.limit, 0u);
    return outer->nested;
}

WISPI_INTERNAL wispi_stream *wispi_enter_slow(uintptr_t position, uint32_t token)
{
    wispi_stream *stream = wispi_me.stream;
    uint32_t nesting = 0;
    if (wispi_me.guarded || wispi_me.is_aside || !WISPI_ACQUIRE(&wispi_process.awake))
        return NULL;
    if (!stream || !stream->ticket)
        stream = wispi_attach();
    while (stream && !wispi_is_idle(&stream->writer, stream->ticket)) {
        if (wispi_was_abandoned(stream, position, token)) {
            wispi_abandon(stream);
        } else {
            stream = wispi_nested_in(stream, nesting++);
        }
    }
    if (stream && WISPI_LOAD(&stream->root->stopped))
        stream = stream->outer ? NULL : wispi_attach();
    if (!stream)
        return NULL;
    WISPI_STORE(&stream->writer.state, position);
    WISPI_BARRIER();
    if (WISPI_LOAD(&stream->interrupted))
        wispi_make_room(stream, 0);
    return stream;
}

WISPI_INTERNAL bool wispi_grow_stack(wispi_stream *stream)
{
    wispi_writer *writer = &stream->writer;
    uint32_t max_depth = WISPI_MIN(writer->max_depth * 4, (uint32_t)WISP_MAX_DEPTH);
    size_t old_size = (writer->max_depth + 1) * sizeof *writer->stack;
    wispi_active_span *stack = NULL;
    if (max_depth > writer->max_depth)
        stack = (wispi_active_span *)wispi_take_block_of((max_depth + 1) * sizeof *stack);
    if (!stack) {
        wispi_warn_of_loss(max_depth > writer->max_depth
                               ? "no memory could be mapped"
                               : "spans are nested too deeply; is a WISP_END missing?");
        return false;
    }
    memcpy(stack, writer->stack, old_size);
    wispi_pin_stacks(stream);
    if (writer->stack != stream->first_frames)
        wispi_return_block(writer->stack, old_size);
    writer->stack = stack;
    writer->max_depth = max_depth;
    wispi_unpin_stacks(stream);
    return true;
}
