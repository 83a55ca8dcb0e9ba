/* How the probes of OpenMP, MPI and BLAS write their events. A task or a call has several, so these
 * are inlined, and only the first event of a moment reads the clock. */
#ifndef PRELOAD_RUNTIME_EVENTS_H
#define PRELOAD_RUNTIME_EVENTS_H

#include "format/codec.h"
#include "preload/probe.h"

enum { MAX_NUMBERS = 3 };

typedef enum { AT_LAST_EVENT, NOW } event_time;

/* A begin is always NOW, and gives a token for end_probed_span. */
uint32_t record_slowly(uint32_t kind, wisp_site *site, event_time time, const uint64_t *numbers,
                       uint32_t count);

/* The site of a construct such as "task", at the call that returns to this address. May be NULL. */
wisp_site *find_construct(const char *kind, uint32_t flags, const void *return_address);

/* It tells the keys of one trace from those of another that is opened beside it. */
uint64_t id_of_recording(void);

/* Zeroed memory that is not malloc's. May be NULL. */
void *take_memory(size_t size);
void return_memory(void *memory, size_t size);

/* Whether a call waits is sometimes known only afterwards. Its wait is then written with an earlier
 * time, which must come from mark_ticks. No event can be earlier than the thread's last. */
uint64_t read_ticks(void);
uint64_t mark_ticks(void);
uint64_t ticks_in_microsecond(void);
uint32_t begin_span_at(wisp_site *site, uint64_t tick);
uint32_t begin_wait_at(wait_kind kind, const void *lock, const frame_registers *caller,
                       uint64_t tick);
void end_span_at(uint32_t token, uint64_t tick);

/* Returns the thread's writer if the inlined path may write at this site. */
WISPI_INLINE wispi_writer *quick_writer(const wisp_site *site, uintptr_t *ticket)
{
    wispi_writer *writer = wispi_my_writer(ticket);
    return WISPI_LIKELY(wispi_is_idle(writer, *ticket) &&
                        WISPI_ACQUIRE(&site->stamp) == wispi_control(writer))
               ? writer
               : NULL;
}

/* Writes an event on a writer that is marked busy, or returns false. */
WISPI_INLINE bool put_numbers(wispi_writer *writer, uint32_t kind, uint32_t site, uint64_t now,
                              const uint64_t *numbers, uint32_t count)
{
    uint64_t delta = now - writer->last, cursor = writer->cursor;
    if (WISPI_UNLIKELY(delta >= 1u << WISPI_BEGIN_DELTA_BITS ||
                       wispi_used(cursor) + WISPI_EVENT_HEAD + MAX_NUMBERS * WISPI_VALUE_HEAD >
                           WISPI_LOAD(&writer->limit)))
        return false;
    unsigned char *chunk = writer->chunk, *out = chunk + wispi_used(cursor);
    unsigned char *at = wispi_put_varint(wispi_put_varint(out + 2, delta), site);
    uint32_t *holds = &((wispi_chunk_header *)(void *)chunk)->holds;
#pragma GCC unroll 3
    for (uint32_t i = 0; i < count; i++) {
        *at++ = WISPI_UINT;
        at = wispi_put_varint(at, numbers[i]);
    }
    if (1u << kind & WISPI_LACKS_ALL)
        WISPI_STORE(holds, WISPI_LOAD(holds) & ~(1u << kind));
    writer->last = now;
    wispi_publish(writer, chunk, cursor + WISPI_ONE_EVENT + wispi_close_event(out, at, kind));
    return true;
}

WISPI_INLINE void record_numbers(uint32_t kind, wisp_site *site, event_time time,
                                 const uint64_t *numbers, uint32_t count)
{
    uintptr_t ticket;
    wispi_writer *writer = quick_writer(site, &ticket);
    if (WISPI_LIKELY(writer)) {
        wispi_store_stack_position(&writer->state);
        WISPI_BARRIER();
        bool is_written =
            put_numbers(writer, kind, site->id, time == NOW ? wispi_time_event() : writer->last,
                        numbers, count);
        WISPI_RELEASE(&writer->state, ticket);
        if (WISPI_LIKELY(is_written))
            return;
    }
    record_slowly(kind, site, time, numbers, count);
}

/* A flow with its key, or an argument or work with its amount. */
WISPI_INLINE void record_number(uint32_t kind, wisp_site *site, event_time time, uint64_t number)
{
    record_numbers(kind, site, time, &number, 1);
}

/* The site may be NULL. */
WISPI_INLINE uint32_t begin_runtime_span(wisp_site *site)
{
    uintptr_t ticket;
    if (WISPI_UNLIKELY(!site))
        return WISPI_TOKEN_NONE;
    wispi_writer *writer = quick_writer(site, &ticket);
    uint32_t token = WISPI_LIKELY(writer) ? wispi_try_begin(writer, ticket, site->id, 1) : 0;
    return WISPI_LIKELY(token) ? token : record_slowly(WISPI_BEGIN, site, NOW, NULL, 0);
}

/* The reader knows a wait only by a long begin. `key` may be NULL. */
WISPI_INLINE uint32_t begin_runtime_wait(wisp_site *site, const uint64_t *key)
{
    uintptr_t ticket;
    uint32_t token = WISPI_TOKEN_NONE;
    wispi_writer *writer = quick_writer(site, &ticket);
    if (WISPI_LIKELY(writer)) {
        uint64_t now = wispi_begin_event(writer);
        if (WISPI_LIKELY(writer->depth < writer->max_depth &&
                         put_numbers(writer, WISPI_BEGIN, site->id, now, key, key != NULL)))
            token = wispi_push(writer, site->id, now, 1);
        WISPI_RELEASE(&writer->state, ticket);
    }
    return WISPI_LIKELY(token) ? token : record_slowly(WISPI_BEGIN, site, NOW, key, key != NULL);
}

WISPI_INLINE void end_runtime_span(uint32_t token, event_time time)
{
    uintptr_t ticket;
    wispi_writer *writer = wispi_my_writer(&ticket);
    if (WISPI_LIKELY(token && wispi_is_idle(writer, ticket) && token == writer->depth)) {
        wispi_store_stack_position(&writer->state);
        WISPI_BARRIER();
        bool is_written =
            wispi_put_short_end(writer, time == NOW ? wispi_time_event() : writer->last);
        WISPI_RELEASE(&writer->state, ticket);
        if (WISPI_LIKELY(is_written))
            return;
    }
    if (time == NOW)
        end_probed_span(token);
    else
        end_span_at(token, writer->last);
}

#endif
