/* Traces marl with Wisp, with no edit to marl. Compile marl's sources and yours with
 * `-include marl.h`, and link them with `-Wl,--wrap=marl_fiber_swap`. */
#if defined(__cplusplus) && !defined(WISPI_MARL_H) /* marl has C and assembly too. */
#define WISPI_MARL_H

#ifdef marl_trace_h
#error "This header must come before marl/trace.h"
#endif
#define marl_trace_h /* The guard of the header that this one replaces. */

#include "wisp.h"

#include <cstring>
#include <set>

/* marl's fibers never change thread, and their own ids repeat on each. Here a fiber's id is the
 * address of its context. */
struct wispi_marl_thread {
    const void *own_stack;
    const void *fiber; /* Null on the thread's own stack. */
    bool is_idle;      /* The stack that is running is in a wait for a task. */
};

__attribute__((visibility("default"))) WISP_NO_INSTRUMENT inline wispi_marl_thread &
wispi_marl_here()
{
    static thread_local wispi_marl_thread thread;
    return thread;
}

/* A worker spins while it has no task, and that is no work. Returns whether it was idle. */
WISP_NO_INSTRUMENT inline bool wispi_marl_set_idle(bool is_idle)
{
    bool was_idle = wispi_marl_here().is_idle;
    wispi_marl_here().is_idle = is_idle;
#ifndef WISPI_NO_RECORDER
    static wisp_site site = WISPI_SITE("marl idle", WISPI_SITE_WAIT | WISPI_SITE_RUNTIME);
    if (is_idle != was_idle)
        is_idle ? wisp_wait_begin(&site, 0) : wisp_wait_end();
#endif
    return was_idle;
}

/* A worker's fibers last as long as its thread. The next scheduler may reuse their addresses. */
struct wispi_marl_fibers : std::set<const void *> {
    WISP_NO_INSTRUMENT ~wispi_marl_fibers()
    {
        wispi_marl_set_idle(false);
        for (const void *id : *this)
            WISP_FIBER_END(id);
    }
};

WISP_NO_INSTRUMENT inline wispi_marl_fibers &wispi_marl_own_fibers()
{
    static thread_local wispi_marl_fibers fibers;
    return fibers;
}

#if defined(__has_include) && !defined(WISPI_NO_RECORDER)
#if __has_include("marl/scheduler.h")
#define WISPI_MARL_HAS_TASKS
#include "marl_tasks.h"
#endif
#endif

/* Each stack of a worker thread is named as it enters the loop that runs tasks. */
WISP_NO_INSTRUMENT inline void wispi_marl_note_name(const char *format)
{
    if (const void *fiber = wispi_marl_here().fiber)
        wispi_marl_own_fibers().insert(fiber);
#ifdef WISPI_MARL_HAS_TASKS
    if (!std::strcmp(format, "Thread<%.2d> Fiber<%.2d>")) {
        wispi_marl_own_fibers();
        wispi_marl_set_idle(true);
    }
#endif
    static_cast<void>(format);
}

extern "C" void __real_marl_fiber_swap(void *from, const void *to);

/* The switch is recorded first, because a new fiber does not come back through here. */
extern "C" __attribute__((used)) WISP_NO_INSTRUMENT inline void
__wrap_marl_fiber_swap(void *from, const void *to)
{
    wispi_marl_thread &thread = wispi_marl_here();
    bool was_idle = wispi_marl_set_idle(false);
    if (!thread.fiber)
        thread.own_stack = from;
    thread.fiber = to == thread.own_stack ? nullptr : to;
    WISP_FIBER_SWITCH(thread.fiber);
    __real_marl_fiber_swap(from, to);
    wispi_marl_set_idle(was_idle);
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
        if (const void *wispi_running = wispi_marl_here().fiber)                                   \
            WISP_FIBER_NAME(wispi_running, __VA_ARGS__);                                           \
        else                                                                                       \
            WISP_THREAD_NAME(__VA_ARGS__);                                                         \
        wispi_marl_note_name(WISPI_FORMAT_OF(__VA_ARGS__));                                        \
    } while (false);

#endif
