/* OpenMP's locks and critical sections. The runtime does not say whether a thread had to wait, so
 * the wait is written afterwards if it took time. */
#include "preload/libraries/openmp.h"

/* By the lock's hash: the threads that hold it or want it, and the one that holds it. */
static uint32_t users[1 << LOCK_TABLE_BITS];
static const void *held[1 << LOCK_TABLE_BITS];

static wait_kind wait_kind_of(int kind)
{
    return kind < MUTEX_CRITICAL ? OMP_LOCK : OMP_CRITICAL;
}

/* A test that fails, and a lock that its owner takes again, get no second callback. */
void on_mutex_acquire(int kind, unsigned hint, unsigned implementation, uint64_t id,
                      const void *return_address)
{
    omp_thread *self = this_omp_thread();
    (void)kind, (void)hint, (void)implementation, (void)return_address;
    if (!self)
        return;
    if (self->wanted_lock)
        WISPI_ADD(users + entry_of(self->wanted_lock), UINT32_MAX);
    self->wanted_lock = (const void *)(uintptr_t)id;
    WISPI_ADD(users + entry_of(self->wanted_lock), 1u);
    self->wanted_since = mark_ticks();
}

/* The last holder hears of its release only afterwards. It gets a moment to record its wake. */
void on_mutex_acquired(int kind, uint64_t id, const void *return_address)
{
    enum { PATIENCE_MICROSECONDS = 2000 };
    omp_thread *self = this_omp_thread();
    const void *lock = (const void *)(uintptr_t)id;
    uint64_t now = read_ticks(), microsecond = ticks_in_microsecond();
    if (!self || self->wanted_lock != lock)
        return;
    self->wanted_lock = NULL;
    note_taker(lock, return_address);
    if (now - self->wanted_since > microsecond) {
        uint32_t token = begin_wait_at(wait_kind_of(kind), lock, CALLER, self->wanted_since);
        while (token && WISPI_ACQUIRE(held + entry_of(lock)) == lock &&
               read_ticks() - now < PATIENCE_MICROSECONDS * microsecond)
            continue;
        end_probed_span(token);
    }
    WISPI_STORE(held + entry_of(lock), lock);
}

void on_mutex_released(int kind, uint64_t id, const void *return_address)
{
    const void *lock = (const void *)(uintptr_t)id;
    const omp_thread *self = current_omp_thread;
    uint64_t microsecond = ticks_in_microsecond();
    (void)return_address;
    if (self && WISPI_ADD(users + entry_of(lock), UINT32_MAX) &&
        read_ticks() - self->wanted_since > microsecond)
        wake_waiters(wait_kind_of(kind), lock, NULL);
    WISPI_RELEASE(held + entry_of(lock), NULL);
}
