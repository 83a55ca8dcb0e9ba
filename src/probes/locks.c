/* Stands in for pthread locks. Only a thread that has to wait records anything, and one that lets
 * go while another is waiting. */
#include "probes/probe.h"

#include <errno.h>
#include <pthread.h>

#define FUNCTIONS(X)                                                                               \
    X(mutex_lock)                                                                                  \
    X(mutex_timedlock)                                                                             \
    X(mutex_clocklock)                                                                             \
    X(mutex_unlock)                                                                                \
    X(rwlock_rdlock)                                                                               \
    X(rwlock_timedrdlock)                                                                          \
    X(rwlock_clockrdlock)                                                                          \
    X(rwlock_wrlock)                                                                               \
    X(rwlock_timedwrlock)                                                                          \
    X(rwlock_clockwrlock)                                                                          \
    X(rwlock_unlock)                                                                               \
    X(cond_wait)                                                                                   \
    X(cond_timedwait) X(cond_clockwait) X(cond_signal) X(cond_broadcast) X(barrier_wait)

#define DECLARE(name) any_function *name;
static struct {
    FUNCTIONS(DECLARE)
} known;

/* Some versions of dlsym would give the conditions of 2002, whose layout differs. */
static WISPI_NOINLINE any_function *find_next(any_function **place, const char *name)
{
#if defined(__GLIBC__) && defined(__x86_64__)
    union {
        void *object;
        any_function *function;
    } found = {strstr(name, "cond_") && !strstr(name, "clock")
                   ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2")
                   : NULL};
    if (found.object)
        WISPI_STORE(place, found.function);
#endif
    return next_function(place, name);
}

#define NEXT(name)                                                                                 \
    ((__typeof__(&pthread_##name))(WISPI_LIKELY(WISPI_LOAD(&known.name))                           \
                                       ? known.name                                                \
                                       : find_next(&known.name, "pthread_" #name)))

/* Early, since dlsym takes the loader's lock. */
__attribute__((constructor)) static void find_locks(void)
{
#define LOOK_UP(name) (void)NEXT(name);
    FUNCTIONS(LOOK_UP)
}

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

static int leave_waiters(const void *lock, uint32_t token, int result)
{
    end_probed_span(token);
    WISPI_ADD(waiters + entry_of(lock), UINT32_MAX);
    return result;
}

static inline bool is_awaited(const void *lock)
{
    return WISPI_LOAD(waiters + entry_of(lock));
}

#define TAKING(name, attempt, kind, parameters, ...)                                               \
    EXPORTED int pthread_##name parameters                                                         \
    {                                                                                              \
        if (!is_probing(WISPI_PROBE_LOCKS))                                                        \
            return NEXT(name)(__VA_ARGS__);                                                        \
        int result = pthread_##attempt(lock);                                                      \
        if (WISPI_LIKELY(result != EBUSY))                                                         \
            return result;                                                                         \
        uint32_t token = join_waiters(kind, lock, CALLER);                                         \
        return leave_waiters(lock, token, NEXT(name)(__VA_ARGS__));                                \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses): these are types. */
#define TAKING_EVERY_WAY(prefix, name, type, kind)                                                 \
    TAKING(prefix##_##name, prefix##_try##name, kind, (type * lock), lock)                         \
    TAKING(prefix##_timed##name, prefix##_try##name, kind,                                         \
           (type * lock, const struct timespec *until), lock, until)                               \
    TAKING(prefix##_clock##name, prefix##_try##name, kind,                                         \
           (type * lock, clockid_t clock, const struct timespec *until), lock, clock, until)

#define WAKING(name, type, kind)                                                                   \
    EXPORTED int pthread_##name(type *lock)                                                        \
    {                                                                                              \
        if (WISPI_UNLIKELY(is_awaited(lock)))                                                      \
            record_wake(kind, (uintptr_t)lock, CALLER);                                            \
        return NEXT(name)(lock);                                                                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* The wait lasts until the mutex has been taken again. */
#define AWAITING(name, parameters, ...)                                                            \
    EXPORTED int pthread_##name parameters                                                         \
    {                                                                                              \
        if (!is_probing(WISPI_PROBE_LOCKS))                                                        \
            return NEXT(name)(__VA_ARGS__);                                                        \
        uint32_t token = join_waiters(CONDITION, condition, CALLER);                               \
        if (is_awaited(mutex))                                                                     \
            record_wake(MUTEX, (uintptr_t)mutex, CALLER);                                          \
        return leave_waiters(condition, token, NEXT(name)(__VA_ARGS__));                           \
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
AWAITING(cond_clockwait,
         (pthread_cond_t * condition, pthread_mutex_t *mutex, clockid_t clock,
          const struct timespec *until),
         condition, mutex, clock, until)

/* Each arrival is a wake, and a wait takes the last. The round keeps a quick thread's next arrival
 * from passing for that. */
EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    if (!is_probing(WISPI_PROBE_LOCKS))
        return NEXT(barrier_wait)(barrier);
    uint32_t *rounds_here = rounds + entry_of(barrier), round = WISPI_LOAD(rounds_here);
    uint64_t key = (uintptr_t)barrier | (uint64_t)round << WISPI_ROUND_SHIFT;
    uint32_t token = begin_wait(BARRIER, key, barrier, CALLER);
    record_wake(BARRIER, key, CALLER);
    int result = NEXT(barrier_wait)(barrier);
    WISPI_CAS(rounds_here, &round, round + 1);
    end_probed_span(token);
    return result;
}
