/* Traces marl with Wisp, with no edit to marl. Compile marl's sources, and yours that use its trace
 * macros, with `-include marl.h`, and link them with `-Wl,--wrap=marl_fiber_swap`. */
#if defined(__cplusplus) && !defined(WISPI_MARL_H) /* marl has C and assembly too. */
#define WISPI_MARL_H

#ifdef marl_trace_h
#error "This header must come before marl/trace.h"
#endif
#define marl_trace_h /* The guard of the header that this one replaces. */

#include "wisp.h"

#include <set>

/* marl's fibers never change thread, and their own ids repeat on each. Here a fiber's id is the
 * address of its context. */
struct wispi_marl_thread {
    const void *own_stack;
    const void *fiber; /* Null on the thread's own stack. */
};

/* A worker's fibers last as long as its thread. The next scheduler may reuse their addresses. */
struct wispi_marl_fibers : std::set<const void *> {
    WISP_NO_INSTRUMENT ~wispi_marl_fibers()
    {
        for (const void *id : *this)
            WISP_FIBER_END(id);
    }
};

__attribute__((visibility("default"))) WISP_NO_INSTRUMENT inline wispi_marl_thread &
wispi_marl_here()
{
    static thread_local wispi_marl_thread thread;
    return thread;
}

WISP_NO_INSTRUMENT inline void wispi_marl_end_with_thread(const void *fiber)
{
    static thread_local wispi_marl_fibers fibers;
    fibers.insert(fiber);
}

extern "C" void __real_marl_fiber_swap(void *from, const void *to);

/* The switch is recorded first, because a new fiber does not come back through here. */
extern "C" __attribute__((used)) WISP_NO_INSTRUMENT inline void
__wrap_marl_fiber_swap(void *from, const void *to)
{
    wispi_marl_thread &thread = wispi_marl_here();
    if (!thread.fiber)
        thread.own_stack = from;
    thread.fiber = to == thread.own_stack ? nullptr : to;
    WISP_FIBER_SWITCH(thread.fiber);
    __real_marl_fiber_swap(from, to);
}

/* Never defined: it checks a format, and uses its values, in code that does not run. */
int wispi_marl_check_format(const char *, ...) WISPI_PRINTF(1);

/* Like marl's own, these end in a semicolon, which their callers may leave out. */
#define MARL_SCOPED_EVENT(...) WISP_SCOPEF(__VA_ARGS__);
#define MARL_BEGIN_ASYNC_EVENT(id, ...) WISP_ASYNC_BEGIN(static_cast<uint32_t>(id), __VA_ARGS__);
#define MARL_SCOPED_ASYNC_EVENT(id, ...) WISP_ASYNC_SCOPE(static_cast<uint32_t>(id), __VA_ARGS__);

/* The name is repeated here, but the id is enough. */
#define MARL_END_ASYNC_EVENT(id, ...)                                                              \
    do {                                                                                           \
        static_cast<void>(false && wispi_marl_check_format(__VA_ARGS__));                          \
        WISP_ASYNC_END(static_cast<uint32_t>(id));                                                 \
    } while (false);

/* marl names whichever stack is running. */
#define MARL_NAME_THREAD(...)                                                                      \
    do {                                                                                           \
        if (const void *wispi_running = wispi_marl_here().fiber) {                                 \
            wispi_marl_end_with_thread(wispi_running);                                             \
            WISP_FIBER_NAME(wispi_running, __VA_ARGS__);                                           \
        } else {                                                                                   \
            WISP_THREAD_NAME(__VA_ARGS__);                                                         \
        }                                                                                          \
    } while (false);

#endif
