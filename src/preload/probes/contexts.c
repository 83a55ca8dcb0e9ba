/* Under --calls, announces the fibers of swapcontext for a program that does not. Otherwise a
 * switch would end the calls that it leaves. */
#include "preload/bridge.h"
#include "preload/probe.h"

#ifdef __GLIBC__

#include <ucontext.h>

static WISPI_THREAD_LOCAL uint64_t running_fiber;

/* Neither is inlined, since a fiber may resume on another thread. */
static WISPI_NOINLINE uint64_t current_fiber(void)
{
    return WISPI_LOAD(&running_fiber);
}

static WISPI_NOINLINE void announce_fiber(uint64_t id)
{
    running_fiber = id;
    wisp_fiber_switch(id);
}

/* A fiber is known by its stack. The context of one that was left here announces it on its return.
 */
static void announce_target(const ucontext_t *target)
{
#ifdef __x86_64__
    uintptr_t sp = (uintptr_t)target->uc_mcontext.gregs[REG_RSP];
#else
    uintptr_t sp = target->uc_mcontext.sp;
#endif
    uintptr_t start = (uintptr_t)target->uc_stack.ss_sp, end = start + target->uc_stack.ss_size;
    enum { FIRST_FRAME = 256 };
    if (sp >= start && end - sp <= FIRST_FRAME)
        announce_fiber(start);
}

static WISPI_NOINLINE int swap_announced(ucontext_t *from, const ucontext_t *to)
{
    uint64_t own = current_fiber();
    announce_target(to);
    int result = NEXT(swapcontext)(from, to);
    announce_fiber(own);
    return result;
}

static bool announces_fibers(void)
{
    return is_probing(WISPI_PROBE_CALLS) && is_only_recorder();
}

EXPORTED int swapcontext(ucontext_t *from, const ucontext_t *to)
{
    return announces_fibers() ? swap_announced(from, to) : NEXT(swapcontext)(from, to);
}

#endif
