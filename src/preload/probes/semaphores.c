/* Interposes semaphores, and the futexes that C++20 and Rust reach through `syscall`. */
#include "preload/probes/waiters.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

/* Linux's numbers. Its header is not there with every C library. */
enum { WAIT = 0, WAKE = 1, WAIT_BITSET = 9, WAKE_BITSET = 10, OPERATION_MASK = 127 };

/* Looking at the value leaves errors and cancellation to the real call. */
static bool would_block(sem_t *semaphore)
{
    int value = 1;
    return is_probing(WISPI_PROBE_LOCKS) && !sem_getvalue(semaphore, &value) && value <= 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): this is a name. */
#define DECREMENTING(name, parameters, ...)                                                        \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        if (!would_block(semaphore))                                                               \
            return NEXT(name)(__VA_ARGS__);                                                        \
        begun_wait begun = join_waiters(SEMAPHORE, semaphore, CALLER);                             \
        int result;                                                                                \
        pthread_cleanup_push(leave_waiters, &begun);                                               \
        result = NEXT(name)(__VA_ARGS__);                                                          \
        pthread_cleanup_pop(true);                                                                 \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DECREMENTING(sem_wait, (sem_t * semaphore), semaphore)
DECREMENTING(sem_timedwait, (sem_t * semaphore, const struct timespec *until), semaphore, until)
WITH_CLOCKS(DECREMENTING(sem_clockwait,
                         (sem_t * semaphore, clockid_t clock, const struct timespec *until),
                         semaphore, clock, until))
WAKING(sem_post, sem_t, SEMAPHORE)

long probe_futex(long number, long address, long operation, long value, long timeout, long other,
                 long mask)
{
    long command = operation & OPERATION_MASK;
    const void *futex = (const void *)address;
    bool waits = (command == WAIT || command == WAIT_BITSET) && is_probing(WISPI_PROBE_LOCKS);
    if ((command == WAKE || command == WAKE_BITSET) && is_awaited(futex))
        wake_waiters(FUTEX, futex, CALLER);
    begun_wait begun = waits ? join_waiters(FUTEX, futex, CALLER) : (begun_wait){0};
    long result = NEXT(syscall)(number, address, operation, value, timeout, other, mask);
    leave_waiters(&begun);
    return result;
}
