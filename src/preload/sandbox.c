/* Sees a seccomp filter before the kernel does, and confines the recorder if the filter would
 * punish one of its system calls. The filter itself is never changed. */
#include "preload/bridge.h"
#include "preload/filter.h"
#include "preload/following.h"
#include "preload/probe.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PR_SET_NAME = 15, PR_SET_SECCOMP = 22, PR_SET_TSC = 26, PR_TSC_SIGSEGV = 2 };
enum { MODE_STRICT = 1, MODE_FILTER = 2, SET_MODE_STRICT = 0, SET_MODE_FILTER = 1 };
enum { SYNC_THREADS = 1, NEW_LISTENER = 8 };

typedef struct restriction {
    const filter_program *filter;
    bool forbids_clock; /* Strict mode does, on x86. */
    long flags;
    bool is_harmless, had_handler;
} restriction;

/* A signal's handler ends in a system call, so ours must go too. A filter that cannot be read is
 * one that the kernel will refuse. */
static void prepare(void *context)
{
    restriction *self = context;
    const filter_program *filter = self->filter;
    self->is_harmless = !self->forbids_clock &&
                        (!is_readable(filter, sizeof *filter) ||
                         !is_readable(filter->steps, filter->count * sizeof *filter->steps) ||
                         spares_recorder(filter));
    if (self->is_harmless)
        return;
    self->had_handler = release_faults();
}

static void undo(void *context)
{
    if (((restriction *)context)->had_handler)
        catch_faults();
}

static void before(restriction *self)
{
    run_guarded(prepare, self);
    if (!self->is_harmless)
        confine_recorder(self->flags & SYNC_THREADS, self->forbids_clock);
}

/* A thread that could not be synchronised is told by its id. */
static long after(restriction *self, long result)
{
    if (!self->is_harmless && (result < 0 || (result && !(self->flags & NEW_LISTENER)))) {
        release_recorder(self->forbids_clock);
        run_guarded(undo, self);
    }
    return result;
}

static bool is_restriction(long option, long mode, long filter, restriction *found)
{
    *found = (restriction){.filter = (const filter_program *)filter,
                           .forbids_clock = option == PR_SET_TSC || mode == MODE_STRICT};
    return option == PR_SET_TSC ? mode == PR_TSC_SIGSEGV
                                : option == PR_SET_SECCOMP &&
                                      (mode == MODE_STRICT || (mode == MODE_FILTER && filter));
}

/* Every argument of these two is a word, so they are declared without their ellipsis. */
typedef int prctl_function(int option, long first, long second, long third, long fourth);
typedef long syscall_function(long number, long a, long b, long c, long d, long e, long f);
EXPORTED prctl_function stand_in_for_prctl __asm__("prctl");
EXPORTED syscall_function stand_in_for_syscall __asm__("syscall");
int prctl(int option, ...);

int stand_in_for_prctl(int option, long first, long second, long third, long fourth)
{
    restriction self;
    if (option == PR_SET_NAME)
        return note_thread_name(NEXT(prctl)(option, first, second, third, fourth), pthread_self(),
                                (const char *)first);
    if (!is_restriction(option, first, second, &self))
        return NEXT(prctl)(option, first, second, third, fourth);
    before(&self);
    return (int)after(&self, NEXT(prctl)(option, first, second, third, fourth));
}

/* libseccomp first makes calls that must fail, to learn what the kernel can do. */
static WISPI_NOINLINE long watched_call(long number, long a, long b, long c, long d, long e)
{
    restriction self;
    if (number == SYS_execve)
        return follow_exec((const char *)a, false, (char *const *)b, (char *const *)c);
    bool restricts = number == SYS_prctl
                         ? is_restriction((int)a, b, c, &self)
                         : ((unsigned)a == SET_MODE_FILTER ||
                            ((unsigned)a == SET_MODE_STRICT && !(unsigned)b)) &&
                               is_restriction(PR_SET_SECCOMP, (long)(unsigned)a + 1, c, &self);
    if (!restricts)
        return NEXT(syscall)(number, a, b, c, d, e);
    self.flags = number == SYS_prctl ? 0 : b;
    before(&self);
    return after(&self, NEXT(syscall)(number, a, b, c, d, e));
}

long stand_in_for_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (WISPI_UNLIKELY(number == SYS_seccomp || number == SYS_prctl || number == SYS_execve))
        return watched_call(number, a, b, c, d, e);
    return NEXT(syscall)(number, a, b, c, d, e, f);
}
