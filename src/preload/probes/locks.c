/* Interposes pthread locks. Only a thread that has to wait records anything, and one that lets
 * go while another is waiting. */
#include "preload/probe.h"

#include <errno.h>
#include <pthread.h>

/* To export a function that the C library lacks would tell a program that it may call it. */
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 30
#define WITH_CLOCKS(definition) definition
#else
#define WITH_CLOCKS(definition)
#endif

/* By a hash of the lock's address. Two that share an entry cost only some needless wakes. */
enum { TABLE_BITS = 12 };
static uint32_t waiters[1 << TABLE_BITS], rounds[1 << TABLE_BITS];

static size_t entry_of(const void *lock)
{
    return (uintptr_t)lock * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS);
}

static uint32_t join_waiters(wait_kind kind, const void *lock, const frame_registers *caller)
{
    uint32_t token = begin_wait(kind, (uintptr_t)lock, lock, caller);
    WISPI_ADD(waiters + entry_of(lock), 1u);
    return token;
}

typedef struct wait {
    const void *lock;
    uint32_t token;
} wait;

static void leave_waiters(void *context)
{
    const wait *ended = context;
    end_probed_span(ended->token);
    WISPI_ADD(waiters + entry_of(ended->lock), UINT32_MAX);
}

static inline bool is_awaited(const void *lock)
{
    return WISPI_LOAD(waiters + entry_of(lock));
}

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

/* What an odd deadline means, even for a lock that is free, is for the C library to say. */
static bool is_usual(clockid_t clock, const struct timespec *until)
{
    const struct timespec *volatile given = until; /* It is declared never to be NULL. */
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && given &&
           (unsigned long)until->tv_nsec < 1000000000;
}

#define TAKING(name, attempt, kind, may_try, parameters, ...)                                      \
    EXPORTED int pthread_##name parameters                                                         \
    {                                                                                              \
        __typeof__(&pthread_##name) next = NEXT(pthread_##name);                                   \
        if (!is_probing(WISPI_PROBE_LOCKS) || !(may_try))                                          \
            return next(__VA_ARGS__);                                                              \
        int result = attempt(lock);                                                                \
        if (WISPI_LIKELY(result != EBUSY))                                                         \
            return result;                                                                         \
        wait begun = {lock, join_waiters(kind, lock, CALLER)};                                     \
        result = next(__VA_ARGS__);                                                                \
        leave_waiters(&begun);                                                                     \
        return result;                                                                             \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses): these are types. */
#define TAKING_EVERY_WAY(prefix, name, type, kind)                                                 \
    TAKING(prefix##_##name, try_##prefix##_##name, kind, true, (type * lock), lock)                \
    TAKING(prefix##_timed##name, try_##prefix##_##name, kind, is_usual(CLOCK_REALTIME, until),     \
           (type * lock, const struct timespec *until), lock, until)                               \
    WITH_CLOCKS(TAKING(prefix##_clock##name, try_##prefix##_##name, kind, is_usual(clock, until),  \
                       (type * lock, clockid_t clock, const struct timespec *until), lock, clock,  \
                       until))

#define WAKING(name, type, kind)                                                                   \
    EXPORTED int pthread_##name(type *lock)                                                        \
    {                                                                                              \
        if (WISPI_UNLIKELY(is_awaited(lock)))                                                      \
            record_wake(kind, (uintptr_t)lock, CALLER);                                            \
        return NEXT(pthread_##name)(lock);                                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* The wait lasts until the mutex has been taken again, also if the thread is cancelled. */
#define AWAITING(name, parameters, ...)                                                            \
    EXPORTED int pthread_##name parameters                                                         \
    {                                                                                              \
        if (!is_probing(WISPI_PROBE_LOCKS))                                                        \
            return NEXT(pthread_##name)(__VA_ARGS__);                                              \
        wait begun = {condition, join_waiters(CONDITION, condition, CALLER)};                      \
        int result;                                                                                \
        if (is_awaited(mutex))                                                                     \
            record_wake(MUTEX, (uintptr_t)mutex, CALLER);                                          \
        pthread_cleanup_push(leave_waiters, &begun);                                               \
        result = NEXT(pthread_##name)(__VA_ARGS__);                                                \
        pthread_cleanup_pop(true);                                                                 \
        return result;                                                                             \
    }

TAKING_EVERY_WAY(mutex, lock, pthread_mutex_t, MUTEX)
TAKING_EVERY_WAY(rwlock, rdlock, pthread_rwlock_t, RWLOCK)
TAKING_EVERY_WAY(rwlock, wrlock, pthread_rwlock_t, RWLOCK)
WAKING(mutex_unlock, pthread_mutex_t, MUTEX)
WAKING(rwlock_unlock, pthread_rwlock_t, RWLOCK)
WAKING(cond_signal, pthread_cond_t, CONDITION)
WAKING(cond_broadcast, pthread_cond_t, CONDITION)
AWAITING(cond_wait, (pthread_cond_t * condition, pthread_mutex_t *mutex), condition, mutex)
AWAITING(cond_timedwait,
         (pthread_cond_t * condition, pthread_mutex_t *mutex, const struct timespec *until),
         condition, mutex, until)
WITH_CLOCKS(AWAITING(cond_clockwait,
                     (pthread_cond_t * condition, pthread_mutex_t *mutex, clockid_t clock,
                      const struct timespec *until),
                     condition, mutex, clock, until))

/* Each arrival is a wake, and a wait takes the last. The round keeps a quick thread's next arrival
 * from passing for that. */
EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    if (!is_probing(WISPI_PROBE_LOCKS))
        return NEXT(pthread_barrier_wait)(barrier);
    uint32_t *rounds_here = rounds + entry_of(barrier), round = WISPI_LOAD(rounds_here);
    uint64_t key = (uintptr_t)barrier | (uint64_t)round << WISPI_ROUND_SHIFT;
    uint32_t token = begin_wait(BARRIER, key, barrier, CALLER);
    record_wake(BARRIER, key, CALLER);
    int result = NEXT(pthread_barrier_wait)(barrier);
    WISPI_CAS(rounds_here, &round, round + 1);
    end_probed_span(token);
    return result;
}
