#include "preload/probes/waiters.h"

uint32_t waiters[1 << LOCK_TABLE_BITS];
WISPI_THREAD_LOCAL probed_thread this_thread;

begun_wait join_waiters(wait_kind kind, const void *lock, const frame_registers *caller)
{
    if (is_in_runtime())
        return (begun_wait){0};
    uint32_t token = begin_wait(kind, (uintptr_t)lock, lock, caller);
    WISPI_ADD(waiters + entry_of(lock), 1u);
    return (begun_wait){lock, token};
}

void leave_waiters(void *context)
{
    const begun_wait *ended = context;
    end_probed_span(ended->token);
    if (ended->lock)
        WISPI_ADD(waiters + entry_of(ended->lock), UINT32_MAX);
}

void wake_waiters(wait_kind kind, const void *lock, const frame_registers *caller)
{
    const held_lock *held = this_thread.held + entry_of(lock) % HELD_LOCKS;
    if (!is_in_runtime())
        record_wake(kind, (uintptr_t)lock, caller, held->lock == lock ? held->taker : 0);
}

bool is_usual(clockid_t clock, const struct timespec *until)
{
    const struct timespec *volatile given = until; /* It is declared never to be NULL. */
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && given &&
           (unsigned long)until->tv_nsec < 1000000000;
}
