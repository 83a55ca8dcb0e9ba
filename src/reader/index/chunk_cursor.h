/* Goes through the raw events of one chunk, and tells their times. It pairs nothing. */
#ifndef WISPI_CHUNK_CURSOR_H
#define WISPI_CHUNK_CURSOR_H

#include "format/short_blocks.h"
#include "reader/index/trace.h"

/* A copy of it goes on by itself, so a caller can look ahead. */
typedef struct wispi_chunk_cursor {
    const wispi_source *source;
    wispi_bytes rest;
    wispi_raw_event event; /* The last that was taken. */
    wispi_line line;
    uint64_t tick, last_block;
} wispi_chunk_cursor;

/* Stands before `events`, which are the chunk's. The kernel's ticks are nanoseconds. */
WISPI_INLINE void wispi_enter_chunk(wispi_chunk_cursor *cursor, const wispi_trace *trace,
                                    const wispi_chunk *chunk, wispi_bytes events)
{
    cursor->source = wispi_source_of(trace, chunk->process);
    cursor->rest = events;
    cursor->tick = chunk->start.tick;
    cursor->last_block = 0;
    cursor->line = wispi_line_at(cursor->source, chunk->start);
    if (chunk->is_kernel) {
        cursor->line.tick = cursor->tick;
        cursor->line.rate = 1 + cursor->source->drift;
        cursor->line.time =
            (double)(int64_t)(chunk->start.ns - cursor->source->zero_ns) * cursor->line.rate;
    }
}

/* Loads the chunk into `buffer` and enters it. If that fails, the cursor has no events. */
WISPI_INLINE bool wispi_load_into_cursor(wispi_chunk_cursor *cursor, const wispi_trace *trace,
                                         wispi_chunk *chunk, wispi_array *buffer)
{
    wispi_bytes events;
    bool is_loaded = wispi_load_chunk(trace, chunk, buffer, &events);
    wispi_enter_chunk(cursor, trace, chunk, events);
    return is_loaded;
}

/* Takes the next event, or returns false at the end. */
WISPI_INLINE bool wispi_step_chunk(wispi_chunk_cursor *cursor)
{
    if (!wispi_take_event(&cursor->rest, &cursor->event))
        return false;
    cursor->tick += cursor->event.delta;
    if (WISPI_UNLIKELY(cursor->event.kind == WISPI_CLOCK))
        cursor->tick = wispi_follow_clock(cursor->source, cursor->event.values, &cursor->line);
    if (wispi_is_short_block(cursor->event.kind))
        cursor->last_block = wispi_read_short_block(cursor->event, cursor->last_block).address;
    return true;
}

/* Returns the time of the last event, kept within these bounds. */
WISPI_INLINE int64_t wispi_chunk_time(const wispi_chunk_cursor *cursor, int64_t earliest,
                                      int64_t latest)
{
    return wispi_time_on(&cursor->line, cursor->tick, earliest, latest);
}

#endif
