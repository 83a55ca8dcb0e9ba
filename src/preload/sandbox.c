/* Interposes the two functions through which a program can restrict its own system calls. */
#include "preload/bridge.h"
#include "preload/following.h"
#include "preload/probe.h"
#include "preload/restrictions.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PR_SET_NAME = 15 };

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
    if (!before_restriction(&self, SYS_prctl, option, first, second))
        return NEXT(prctl)(option, first, second, third, fourth);
    return (int)after_restriction(&self, NEXT(prctl)(option, first, second, third, fourth));
}

static WISPI_NOINLINE long watched_call(long number, long a, long b, long c, long d, long e)
{
    restriction self;
    if (number == SYS_execve)
        return follow_exec((const char *)a, false, (char *const *)b, (char *const *)c);
    if (!before_restriction(&self, number, a, b, c))
        return NEXT(syscall)(number, a, b, c, d, e);
    return after_restriction(&self, NEXT(syscall)(number, a, b, c, d, e));
}

long stand_in_for_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (WISPI_UNLIKELY(number == SYS_seccomp || number == SYS_prctl || number == SYS_execve))
        return watched_call(number, a, b, c, d, e);
#if CAN_UNWIND
    if (number == SYS_futex && probe_futex)
        return probe_futex(number, a, b, c, d, e, f);
#endif
    return NEXT(syscall)(number, a, b, c, d, e, f);
}
