/* What the interposers for locks share. Only a thread that has to wait records anything, and one
 * that lets go while another is waiting. */
#ifndef PROBES_WAITERS_H
#define PROBES_WAITERS_H

#include "preload/probe.h"

#include <time.h>

#pragma GCC visibility push(hidden)

/* To export a function that the C library lacks would tell a program that it may call it. */
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 30
#define WITH_CLOCKS(definition) definition
#else
#define WITH_CLOCKS(definition)
#endif
#if __has_include(<threads.h>)
#define HAS_C11_THREADS
#endif

/* By a hash of the lock's address. Two that share an entry cost only some needless wakes. */
enum { LOCK_TABLE_BITS = 12, HELD_LOCKS = 8 };
extern uint32_t waiters[1 << LOCK_TABLE_BITS];

typedef struct held_lock {
    const void *lock;
    uintptr_t taker;
} held_lock;

typedef struct probed_thread {
    held_lock held[HELD_LOCKS]; /* By the same hash. */
    /* A runtime's own locks and threads are no part of the program. */
    bool is_in_openmp;
    uintptr_t mpi_frame; /* Where on the stack a call of MPI is under way, or zero. */
} probed_thread;

extern WISPI_THREAD_LOCAL probed_thread this_thread;

static inline bool is_in_runtime(void)
{
    return this_thread.is_in_openmp || wispi_stack_position() < this_thread.mpi_frame;
}

static inline size_t entry_of(const void *lock)
{
    return (uintptr_t)lock * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LOCK_TABLE_BITS);
}

static inline bool is_awaited(const void *lock)
{
    return WISPI_LOAD(waiters + entry_of(lock));
}

/* An unlock is often a tail call, which leaves the function that held the lock out of its stack. */
static inline void note_taker(const void *lock, const void *return_address)
{
    this_thread.held[entry_of(lock) % HELD_LOCKS] = (held_lock){lock, (uintptr_t)return_address};
}

typedef struct begun_wait {
    const void *lock;
    uint32_t token;
} begun_wait;

begun_wait join_waiters(wait_kind kind, const void *lock, const frame_registers *caller);
/* Takes a begun_wait, so that it can be a handler of cancellation. */
void leave_waiters(void *context);
void wake_waiters(wait_kind kind, const void *lock, const frame_registers *caller);

/* What an odd deadline means, even for a lock that is free, is for the C library to say. */
bool is_usual(clockid_t clock, const struct timespec *until);

#pragma GCC visibility pop

/* NOLINTBEGIN(bugprone-macro-parentheses): these are names and types. */
/* `attempt` gives `busy` if it would have to wait. */
#define TAKING(name, attempt, busy, kind, may_try, parameters, ...)                                \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        __typeof__(&name) next = NEXT(name);                                                       \
        if (!is_probing(WISPI_PROBE_LOCKS) || !(may_try))                                          \
            return next(__VA_ARGS__);                                                              \
        note_taker((const void *)lock, __builtin_return_address(0));                               \
        int result = attempt(lock);                                                                \
        if (WISPI_LIKELY(result != (busy)))                                                        \
            return result;                                                                         \
        begun_wait begun = join_waiters(kind, (const void *)lock, CALLER);                         \
        result = next(__VA_ARGS__);                                                                \
        leave_waiters(&begun);                                                                     \
        return result;                                                                             \
    }

#define TRYING(name, type)                                                                         \
    EXPORTED int name(type *lock)                                                                  \
    {                                                                                              \
        int result = NEXT(name)(lock);                                                             \
        if (!result)                                                                               \
            note_taker((const void *)lock, __builtin_return_address(0));                           \
        return result;                                                                             \
    }

#define WAKING(name, type, kind)                                                                   \
    EXPORTED int name(type *lock)                                                                  \
    {                                                                                              \
        if (WISPI_UNLIKELY(is_awaited((const void *)lock)))                                        \
            wake_waiters(kind, (const void *)lock, CALLER);                                        \
        return NEXT(name)(lock);                                                                   \
    }

/* The wait lasts until the mutex has been taken again, also if the thread is cancelled. */
#define AWAITING(name, parameters, ...)                                                            \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        if (!is_probing(WISPI_PROBE_LOCKS))                                                        \
            return NEXT(name)(__VA_ARGS__);                                                        \
        begun_wait begun = join_waiters(CONDITION, condition, CALLER);                             \
        int result;                                                                                \
        if (is_awaited(mutex))                                                                     \
            wake_waiters(MUTEX, mutex, CALLER);                                                    \
        pthread_cleanup_push(leave_waiters, &begun);                                               \
        result = NEXT(name)(__VA_ARGS__);                                                          \
        pthread_cleanup_pop(true);                                                                 \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
