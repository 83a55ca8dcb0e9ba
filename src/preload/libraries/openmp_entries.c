/* A compiler may merge the calls that begin two constructs, and GCC gives them the lines of their
 * neighbours. The function that it makes of a construct's body is a better name, so that is noted
 * on the way into the runtime. */
#include "preload/libraries/openmp.h"
#include "preload/libraries/targets.h"

WISPI_THREAD_LOCAL uintptr_t outlined_body;
WISPI_THREAD_LOCAL uint64_t sink_since;

typedef uintptr_t word;

/* These end in a tail call, which leaves further arguments and the return address in place. */
typedef word runtime_entry(word a, word b, word c, word d, word e, word f);

#define ENTRY(name, body) INTERCEPT(name, outlined_body = (body))
#define INTERCEPT(name, action)                                                                    \
    EXPORTED runtime_entry name;                                                                   \
    word name(word a, word b, word c, word d, word e, word f)                                      \
    {                                                                                              \
        static call_targets targets = {#name, NULL, 0, NULL};                                      \
        runtime_entry *next = (runtime_entry *)find_target(&targets, __builtin_return_address(0)); \
        action;                                                                                    \
        return next(a, b, c, d, e, f);                                                             \
    }

ENTRY(GOMP_task, a)
ENTRY(GOMP_taskloop, a)
ENTRY(GOMP_taskloop_ull, a)
ENTRY(GOMP_parallel, a)
ENTRY(GOMP_parallel_reductions, a)
ENTRY(GOMP_parallel_sections, a)
ENTRY(GOMP_parallel_loop_static, a)
ENTRY(GOMP_parallel_loop_dynamic, a)
ENTRY(GOMP_parallel_loop_guided, a)
ENTRY(GOMP_parallel_loop_runtime, a)
ENTRY(GOMP_parallel_loop_nonmonotonic_dynamic, a)
ENTRY(GOMP_parallel_loop_nonmonotonic_guided, a)
ENTRY(GOMP_parallel_loop_nonmonotonic_runtime, a)
ENTRY(GOMP_parallel_loop_maybe_nonmonotonic_runtime, a)
/* The runtime tells of a wait for an earlier iteration only when it is over. */
INTERCEPT(GOMP_doacross_wait, sink_since = mark_ticks())
INTERCEPT(GOMP_doacross_ull_wait, sink_since = mark_ticks())
/* NOLINTBEGIN(bugprone-reserved-identifier): these are the runtime's names. */
INTERCEPT(__kmpc_doacross_wait, sink_since = mark_ticks())
ENTRY(__kmpc_fork_call, c)
ENTRY(__kmpc_taskloop, ((const word *)c)[1])
/* NOLINTEND(bugprone-reserved-identifier) */
