/* Interposes the locks of pthreads and of C11. */
#include "preload/probes/waiters.h"

#include <errno.h>
#include <pthread.h>

/* Trying a robust mutex that is past recovery leaves it locked in glibc, so a time that has passed
 * serves for that kind. */
static inline int try_mutex_lock(pthread_mutex_t *lock)
{
#ifdef __GLIBC__
    enum { ROBUST = 16 };
    if (WISPI_UNLIKELY(WISPI_LOAD(&lock->__data.__kind) & ROBUST)) {
        int result = NEXT(pthread_mutex_timedlock)(lock, &(struct timespec){0});
        return result == ETIMEDOUT ? EBUSY : result;
    }
#endif
    return NEXT(pthread_mutex_trylock)(lock);
}

#define try_rwlock_rdlock NEXT(pthread_rwlock_tryrdlock)
#define try_rwlock_wrlock NEXT(pthread_rwlock_trywrlock)

/* NOLINTBEGIN(bugprone-macro-parentheses): these are types. */
#define TAKING_EVERY_WAY(prefix, name, type, kind)                                                 \
    TAKING(pthread_##prefix##_##name, try_##prefix##_##name, EBUSY, kind, true, (type * lock),     \
           lock)                                                                                   \
    TAKING(pthread_##prefix##_timed##name, try_##prefix##_##name, EBUSY, kind,                     \
           is_usual(CLOCK_REALTIME, until), (type * lock, const struct timespec *until), lock,     \
           until)                                                                                  \
    WITH_CLOCKS(TAKING(pthread_##prefix##_clock##name, try_##prefix##_##name, EBUSY, kind,         \
                       is_usual(clock, until),                                                     \
                       (type * lock, clockid_t clock, const struct timespec *until), lock, clock,  \
                       until))                                                                     \
    TRYING(pthread_##prefix##_try##name, type)
/* NOLINTEND(bugprone-macro-parentheses) */

TAKING_EVERY_WAY(mutex, lock, pthread_mutex_t, MUTEX)
TAKING_EVERY_WAY(rwlock, rdlock, pthread_rwlock_t, RWLOCK)
TAKING_EVERY_WAY(rwlock, wrlock, pthread_rwlock_t, RWLOCK)
TAKING(pthread_spin_lock, NEXT(pthread_spin_trylock), EBUSY, SPIN_LOCK, true,
       (pthread_spinlock_t * lock), lock)
TRYING(pthread_spin_trylock, pthread_spinlock_t)
WAKING(pthread_mutex_unlock, pthread_mutex_t, MUTEX)
WAKING(pthread_rwlock_unlock, pthread_rwlock_t, RWLOCK)
WAKING(pthread_spin_unlock, pthread_spinlock_t, SPIN_LOCK)
WAKING(pthread_cond_signal, pthread_cond_t, CONDITION)
WAKING(pthread_cond_broadcast, pthread_cond_t, CONDITION)
AWAITING(pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *mutex), condition, mutex)
AWAITING(pthread_cond_timedwait,
         (pthread_cond_t * condition, pthread_mutex_t *mutex, const struct timespec *until),
         condition, mutex, until)
WITH_CLOCKS(AWAITING(pthread_cond_clockwait,
                     (pthread_cond_t * condition, pthread_mutex_t *mutex, clockid_t clock,
                      const struct timespec *until),
                     condition, mutex, clock, until))

#ifdef HAS_C11_THREADS
#include <threads.h>

TAKING(mtx_lock, NEXT(mtx_trylock), thrd_busy, MUTEX, true, (mtx_t * lock), lock)
TAKING(mtx_timedlock, NEXT(mtx_trylock), thrd_busy, MUTEX, is_usual(CLOCK_REALTIME, until),
       (mtx_t * lock, const struct timespec *until), lock, until)
TRYING(mtx_trylock, mtx_t)
WAKING(mtx_unlock, mtx_t, MUTEX)
WAKING(cnd_signal, cnd_t, CONDITION)
WAKING(cnd_broadcast, cnd_t, CONDITION)
AWAITING(cnd_wait, (cnd_t * condition, mtx_t *mutex), condition, mutex)
AWAITING(cnd_timedwait, (cnd_t * condition, mtx_t *mutex, const struct timespec *until), condition,
         mutex, until)
#endif

static uint32_t rounds[1 << LOCK_TABLE_BITS];

/* Each arrival is a wake, and a wait needs them all. The round keeps a quick thread's next arrival
 * from passing for one of those. */
EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    if (!is_probing(WISPI_PROBE_LOCKS) || is_in_runtime())
        return NEXT(pthread_barrier_wait)(barrier);
    uint32_t *rounds_here = rounds + entry_of(barrier), round = WISPI_LOAD(rounds_here);
    uint64_t key = (uintptr_t)barrier | (uint64_t)round << WISPI_ROUND_SHIFT;
    uint32_t token = begin_wait(BARRIER, key, barrier, CALLER);
    record_wake(BARRIER, key, CALLER, 0);
    int result = NEXT(pthread_barrier_wait)(barrier);
    WISPI_CAS(rounds_here, &round, round + 1);
    end_probed_span(token);
    return result;
}
