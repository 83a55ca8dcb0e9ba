/* Decides which spans an end closes, when scopes, WISP_END and traced calls are mixed. */
#include "recorder/core/process.h"

/* More spans than this, left open by one call, are taken to be forgotten. */
enum { WISPI_MAX_OUTLIVING = 8 };

WISPI_PRIVATE void wispi_end_innermost(wispi_stream *stream, uint32_t why)
{
    wispi_writer *writer = &stream->writer;
    uint32_t owner = writer->stack[writer->depth].owner;
    bool is_call = wispi_is_call(owner);
    wispi_value reason = wispi_uint(why && is_call ? (uint32_t)WISPI_ENDED_UNWOUND : why);
    wispi_write(stream, WISPI_END, 0, &reason, why != WISPI_ENDED);
    writer->depth--;
    if (is_call && owner - WISPI_OWNED_BY_CALL <= stream->calls.count)
        stream->calls.count = owner - WISPI_OWNED_BY_CALL - 1;
}

/* Ends the span at a depth. Those above it go on, and so do the begins that were skipped. */
WISPI_PRIVATE void wispi_end_below(wispi_stream *stream, uint32_t depth)
{
    wispi_writer *writer = &stream->writer;
    uint32_t above = writer->depth - depth;
    wispi_value values[2];
    values[0] = wispi_uint(WISPI_ENDED_BELOW);
    values[1] = wispi_uint(above);
    wispi_write(stream, WISPI_END, 0, values, above ? 2 : 0);
    writer->stack[depth - 1].skipped += writer->stack[depth].skipped;
    for (; depth < writer->depth; depth++) {
        writer->stack[depth] = writer->stack[depth + 1];
        writer->stack[depth].start = writer->last;
        if (writer->stack[depth].owner == 1) {
            writer->stack[depth].owner = WISPI_OWNED_BY_MOVED_SCOPE + depth + 1;
            wispi_set_carrying(stream, true);
        }
    }
    writer->depth--;
}

WISPI_PRIVATE void wispi_end_by_hand(wispi_stream *stream, wisp_site *where, bool may_be_alone)
{
    wispi_writer *writer = &stream->writer;
    uint32_t depth = writer->depth;
    while (!writer->stack[depth].skipped && wispi_is_call(writer->stack[depth].owner) &&
           writer->depth - depth < WISPI_MAX_CARRIED)
        depth--;
    if (writer->stack[depth].skipped)
        writer->stack[depth].skipped--;
    else if (!writer->stack[depth].owner)
        wispi_end_below(stream, depth);
    else if ((depth || !(may_be_alone || stream->root->forgot_begins)) &&
             (!where || wispi_define_site(stream, where)))
        wispi_write(stream, WISPI_STRAY_END, where ? where->id : 0, NULL, 0);
}

/* A coroutine's scope outlives the traced calls that resume it, and so moves on the stack. */
WISPI_PRIVATE bool wispi_end_moved_scope(wispi_stream *stream, uint32_t token)
{
    const wispi_writer *writer = &stream->writer;
    const wispi_active_span *stack = writer->stack;
    uint32_t depth = writer->depth;
    while (depth &&
           stack[depth].owner !=
               (depth == token && stack[depth].owner == 1 ? 1 : WISPI_OWNED_BY_MOVED_SCOPE + token))
        depth--;
    if (!depth || stack[depth].owner == 1)
        return !depth;
    while (writer->depth - depth > WISPI_MAX_CARRIED)
        wispi_end_innermost(stream, WISPI_ENDED_FORGOTTEN);
    wispi_end_below(stream, depth);
    for (depth = writer->depth; depth && writer->stack[depth].owner < WISPI_OWNED_BY_MOVED_SCOPE;)
        depth--;
    wispi_set_carrying(stream, depth != 0);
    return true;
}

WISPI_INTERNAL void wispi_host_end(uint32_t token, wisp_site *where, int may_be_alone)
{
    wispi_stream *stream = wispi_enter(token);
    wispi_writer *writer;
    if (!stream)
        return;
    writer = &stream->writer;
    if (token == WISPI_TOKEN_NONE) {
        wispi_end_by_hand(stream, where, may_be_alone != 0);
    } else if (token == WISPI_TOKEN_SKIPPED) {
        /* An exception may have left calls open inside the scope. */
        uint32_t depth = writer->depth;
        while (wispi_is_call(writer->stack[depth].owner) && !writer->stack[depth - 1].skipped)
            depth--;
        while (!wispi_innermost(writer)->skipped && wispi_is_call(writer->stack[depth].owner) &&
               writer->depth >= depth)
            wispi_end_innermost(stream, WISPI_ENDED_UNWOUND);
        wispi_innermost(writer)->skipped -= wispi_innermost(writer)->skipped != 0;
    } else if (!stream->carries_scopes || !wispi_end_moved_scope(stream, token)) {
        uint32_t depth = token - wispi_base_depth(stream);
        wispi_value scope = wispi_uint(WISPI_STRAY_SCOPE);
        if (depth > writer->depth && !may_be_alone && !stream->outer && !stream->forgot_begins)
            wispi_write(stream, WISPI_STRAY_END, 0, &scope, 1);
        while (depth && writer->depth >= depth)
            wispi_end_innermost(stream,
                                writer->depth > depth ? WISPI_ENDED_FORGOTTEN : WISPI_ENDED);
    }
    wispi_leave(stream);
}

WISPI_PRIVATE void wispi_end_call(wispi_stream *stream, uint32_t number, uint32_t why)
{
    wispi_writer *writer = &stream->writer;
    uint64_t min_ticks = stream->recording->page->calls.min_ticks;
    uint32_t depth = writer->depth, outliving = 0;
    for (; depth && writer->stack[depth].owner != WISPI_OWNED_BY_CALL + number; depth--)
        outliving += (stream->fiber ? wispi_is_call(writer->stack[depth].owner)
                                    : writer->stack[depth].owner != 0)
                         ? (uint32_t)WISPI_MAX_OUTLIVING + 1
                         : 1;
    if (!depth)
        return;
    while (writer->depth > depth && (why || outliving > WISPI_MAX_OUTLIVING))
        wispi_end_innermost(stream, WISPI_ENDED_FORGOTTEN);
    if (min_ticks && writer->depth == depth && !wispi_innermost(writer)->skipped &&
        wispi_retract_begin(stream, &stream->calls.stack[number].before, min_ticks))
        writer->depth--;
    else if (why)
        wispi_end_innermost(stream, why);
    else
        wispi_end_below(stream, depth);
}

WISPI_INTERNAL void wispi_end_calls(wispi_stream *stream, uint32_t keep, uint32_t why)
{
    wispi_calls *calls = &stream->calls;
    while (calls->count > keep) {
        uint32_t number = calls->count;
        if (calls->stack[number].depth != calls->stack[number - 1].depth)
            wispi_end_call(stream, number, why);
        calls->count = number - 1;
        calls->overflow = 0;
    }
}
