/* Holds each thread's variables where the loader would allocate them with malloc. For copies.c. */
#ifndef WISPI_THREAD_TABLE_H
#define WISPI_THREAD_TABLE_H

#include "os/locals.h"
#include "recorder/core/process.h"

/* What a cache points to before it is linked. */
static wispi_writer wispi_no_writer;

#ifdef WISPI_SOUGHT_LOCALS

/* A row belongs to a thread pointer for good, and so to each thread that has it in turn. */
typedef struct wispi_thread_row {
    uintptr_t pointer;
    wispi_atomic_64 serial;
    wispi_thread_cache cache;
    wispi_thread_state state;
} wispi_thread_row;

/* Each level is four times the last. Only the first is there without a system call. */
enum { WISPI_FIRST_ROW_BITS = 9, WISPI_ROW_LEVELS = 8, WISPI_ROW_TRIES = 8 };

static wispi_thread_row wispi_first_rows[(1 << WISPI_FIRST_ROW_BITS) + WISPI_ROW_TRIES];
static wispi_thread_row *wispi_row_levels[WISPI_ROW_LEVELS] = {wispi_first_rows};

/* ThreadSanitizer cannot see that a row's last thread ended before its next began. */
#ifdef WISPI_UNDER_TSAN
extern void wispi_excuse_races(const char *, int, void *, size_t, const char *)
    WISPI_SYMBOL("AnnotateBenignRaceSized");
#define WISPI_USED_IN_TURNS(row) wispi_excuse_races("", 0, row, sizeof *(row), "")
#else
#define WISPI_USED_IN_TURNS(row) ((void)0)
#endif

WISPI_INLINE size_t wispi_row_number(uintptr_t pointer, uint32_t bits)
{
    return (size_t)((pointer >> 12) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

WISPI_PRIVATE wispi_thread_row *wispi_add_row_level(wispi_thread_row **level, uint32_t bits)
{
    size_t size = (((size_t)1 << bits) + WISPI_ROW_TRIES) * sizeof **level;
    int host_errno = errno;
    wispi_thread_row *fresh = (wispi_thread_row *)wispi_os_allocate(size), *none = NULL;
    if (fresh && !WISPI_CAS(level, &none, fresh))
        wispi_os_free(fresh, size);
    errno = host_errno;
    return WISPI_ACQUIRE(level);
}

WISPI_PRIVATE wispi_thread_row *wispi_claim_row(uintptr_t pointer)
{
    uint32_t level, bits = WISPI_FIRST_ROW_BITS, i;
    for (level = 0; level < WISPI_ROW_LEVELS; level++, bits += 2) {
        wispi_thread_row *rows = WISPI_ACQUIRE(wispi_row_levels + level);
        if (!rows && !(rows = wispi_add_row_level(wispi_row_levels + level, bits)))
            break;
        for (i = 0; i < WISPI_ROW_TRIES; i++) {
            wispi_thread_row *row = rows + wispi_row_number(pointer, bits) + i;
            uintptr_t owner = WISPI_LOAD(&row->pointer);
            if ((!owner && WISPI_CAS(&row->pointer, &owner, pointer)) || owner == pointer)
                return row;
        }
    }
    return NULL;
}

/* The row is new, or a dead thread's, or this thread's from before a fork. A signal handler may
 * do all this in the middle, so without a signal mask each step must bear repeating. */
WISPI_PRIVATE void wispi_take_over_row(wispi_thread_row *row, uint64_t serial)
{
    const wispi_thread_state *state = &row->state;
    wispi_signal_mask signal_mask;
    WISPI_USED_IN_TURNS(row);
    WISPI_STORE(&row->cache.ticket, (uintptr_t)1);
    WISPI_STORE(&row->cache.writer, &wispi_no_writer);
    if (state->stream || state->suppressed || state->guarded || state->has_exited ||
        state->missed_begins) {
        wispi_os_raise_signal_mask(&signal_mask);
        if (WISPI_LOAD(&row->serial) != serial &&
            (state->has_exited || !wispi_os_is_first_thread()))
            memset(&row->state, 0, sizeof row->state);
        WISPI_RELEASE(&row->serial, serial);
        wispi_os_lower_signal_mask(&signal_mask);
    }
    WISPI_RELEASE(&row->serial, serial);
}

/* Threads that find no room share a row that is always guarded, so their events are ignored. */
WISPI_PRIVATE wispi_thread_row *wispi_row_for_the_rest(void)
{
    static wispi_thread_row row;
    WISPI_STORE(&row.cache.writer, &wispi_no_writer);
    WISPI_STORE(&row.cache.ticket, (uintptr_t)1);
    if (!WISPI_SWAP(&row.state.guarded, true)) {
        wispi_signal_mask signal_mask;
        wispi_os_raise_signal_mask(&signal_mask);
        wispi_warn("cannot record a thread: no memory could be mapped", NULL, NULL, NULL);
        wispi_os_lower_signal_mask(&signal_mask);
    }
    return &row;
}

WISPI_PRIVATE wispi_thread_row *wispi_seek_row(void)
{
    uint64_t serial = wispi_os_thread_serial();
    wispi_thread_row *row = wispi_claim_row((uintptr_t)wispi_thread_pointer());
    if (!row)
        return wispi_row_for_the_rest();
    if (WISPI_ACQUIRE(&row->serial) != serial)
        wispi_take_over_row(row, serial);
    return row;
}

/* NULL unless the row is ready, and where it is first sought. */
WISPI_INLINE wispi_thread_row *wispi_quick_row(void)
{
    uintptr_t pointer = (uintptr_t)wispi_thread_pointer();
    wispi_thread_row *row = wispi_first_rows + wispi_row_number(pointer, WISPI_FIRST_ROW_BITS);
    uint64_t serial = wispi_os_quick_serial();
    bool is_mine =
        serial && WISPI_LOAD(&row->pointer) == pointer && WISPI_ACQUIRE(&row->serial) == serial;
    return WISPI_LIKELY(is_mine) ? row : NULL;
}

#endif

#endif
