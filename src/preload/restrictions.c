#include "preload/restrictions.h"

#include "preload/bridge.h"

#include <sys/syscall.h>

enum { PR_SET_SECCOMP = 22, PR_SET_TSC = 26, PR_TSC_SIGSEGV = 2 };
enum { MODE_STRICT = 1, MODE_FILTER = 2, SET_MODE_STRICT = 0, SET_MODE_FILTER = 1 };
enum { SYNC_THREADS = 1, NEW_LISTENER = 8 };

/* A signal's handler ends in a system call, so ours must go too. A filter that cannot be read is
 * one that the kernel will refuse. */
static void prepare(void *context)
{
    restriction *self = context;
    const filter_program *filter = self->filter;
    self->is_harmless =
        !self->forbids_clock &&
        (!is_readable(filter, sizeof *filter) ||
         !is_readable(filter->steps, filter->count * sizeof *filter->steps) ||
         (spares_recorder(filter) &&
          (!is_probe_wanted(WISPI_PROBE_ARGUMENTS) || spares_call(filter, SYS_process_vm_readv)) &&
          (!is_probe_wanted(WISPI_PROBE_LOCKS) || spares_call(filter, SYS_getrusage))));
    if (self->is_harmless)
        return;
    self->had_handler = release_faults();
}

static void undo(void *context)
{
    if (((restriction *)context)->had_handler)
        catch_faults();
}

/* A thread that could not be synchronised is told by its id. */
long after_restriction(restriction *self, long result)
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

/* libseccomp first makes calls that must fail, to learn what the kernel can do. */
bool before_restriction(restriction *self, long number, long a, long b, long c)
{
    bool restricts = number == SYS_prctl
                         ? is_restriction((int)a, b, c, self)
                         : number == SYS_seccomp &&
                               ((unsigned)a == SET_MODE_FILTER ||
                                ((unsigned)a == SET_MODE_STRICT && !(unsigned)b)) &&
                               is_restriction(PR_SET_SECCOMP, (long)(unsigned)a + 1, c, self);
    if (!restricts)
        return false;
    self->flags = number == SYS_prctl ? 0 : b;
    run_guarded(prepare, self);
    if (!self->is_harmless)
        confine_recorder(self->flags & SYNC_THREADS, self->forbids_clock);
    return true;
}
