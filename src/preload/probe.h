/* What the interposers for malloc and pthreads tell the preloaded recorder. */
#ifndef PRELOAD_PROBE_H
#define PRELOAD_PROBE_H

#include "format/layout.h"
#include "format/unwinding.h"
#include "preload/interpose.h"

enum { PROBES_KNOWN = 1 << 9 };

/* Zero until the recorder has read its settings. */
extern __attribute__((visibility("hidden"))) uint32_t known_probes;
uint32_t learn_probes(void);

static inline bool is_probing(uint32_t what)
{
    uint32_t known = WISPI_LOAD(&known_probes);
    return (WISPI_LIKELY(known) ? known : learn_probes()) & what;
}

/* The registers of whoever called this function, as they will be once it has returned. */
#define CALLER                                                                                     \
    (&(const frame_registers){.pc = (uintptr_t)__builtin_return_address(0),                        \
                              .sp = (uintptr_t)__builtin_dwarf_cfa(),                              \
                              .fp = *(const uintptr_t *)__builtin_frame_address(0)})

/* clang-format off */
#define PROBE_SITE(name, category, flags)                                                          \
    {0, 0, 0, WISPI_SITE_PROBE | (flags), 0, sizeof(name) - 1, name, "", category}
/* clang-format on */

typedef enum {
    MUTEX,
    RWLOCK,
    CONDITION,
    BARRIER,
    JOIN,
    THREAD_START,
    SEMAPHORE,
    SPIN_LOCK,
    FUTEX,
    OMP_CRITICAL,
    OMP_LOCK
} wait_kind;

/* These give a token for end_probed_span. `lock` and `caller` may be NULL. */
uint32_t begin_wait(wait_kind kind, uint64_t key, const void *lock, const frame_registers *caller);
/* Zero stands for the main thread. */
uint32_t begin_thread_span(uintptr_t routine);
void end_probed_span(uint32_t token);
/* `taker` is where the call that took the lock returned to, or zero. */
void record_wake(wait_kind kind, uint64_t key, const frame_registers *caller, uintptr_t taker);

/* Only the library with the probes has this. It stands in for `syscall`. */
__attribute__((weak, visibility("hidden"))) long probe_futex(long number, long address,
                                                             long operation, long value,
                                                             long timeout, long other, long mask);

#endif
