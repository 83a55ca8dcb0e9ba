/* Keeps the recorder's handler of SIGBUS in front of the program's, and out of its sight. */
#include "preload/bridge.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* The process whose memory this is. A fork zeroes it, and the child of a vfork finds its parent. */
static pid_t *owner;

static void note_owner(void *unused)
{
    enum { WIPE_ON_FORK = 18 };
    (void)unused;
    void *page =
        mmap(NULL, sizeof *owner, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED && !madvise(page, sizeof *owner, WIPE_ON_FORK)) {
        owner = page;
        *owner = getpid();
    }
}

__attribute__((constructor)) static void note_owner_at_start(void)
{
    run_aside(note_owner, NULL);
}

static void step_aside(void *comes_back)
{
    *(bool *)comes_back = release_faults() || is_recording();
    if (owner && *owner && *owner != getpid())
        *(bool *)comes_back = false;
}

static void step_back(void *unused)
{
    (void)unused;
    catch_faults();
}

static bool before(int number)
{
    bool comes_back = false;
    if (WISPI_UNLIKELY(number == SIGBUS) && !is_in_recorder() && try_system_calls()) {
        run_guarded(step_aside, &comes_back);
        end_system_calls();
    }
    return comes_back;
}

/* For the recorder. */
int next_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return NEXT(sigaction)(number, action, old);
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    bool comes_back = before(number);
    int result = next_sigaction(number, action, old);
    if (comes_back)
        run_guarded(step_back, NULL);
    return result;
}

/* A fault would kill a thread that has SIGBUS blocked, so it only seems to be. */
static WISPI_THREAD_LOCAL bool seems_blocked;

typedef int masking(int how, const sigset_t *set, sigset_t *old);

static WISPI_NOINLINE int mask_all_but_faults(masking *next, int how, const sigset_t *set,
                                              sigset_t *old)
{
    sigset_t others = *set;
    sigdelset(&others, SIGBUS);
    return next(how, &others, old);
}

static int mask_signals(masking *next, int how, const sigset_t *set, sigset_t *old)
{
    if (!is_recording())
        return next(how, set, old);
    bool was_blocked = seems_blocked, is_named = set && sigismember(set, SIGBUS) == 1;
    int result = is_named && how != SIG_UNBLOCK ? mask_all_but_faults(next, how, set, old)
                                                : next(how, set, old);
    if (!result && (is_named || (set && how == SIG_SETMASK)))
        seems_blocked = is_named && how != SIG_UNBLOCK;
    if (!result && old && was_blocked)
        sigaddset(old, SIGBUS);
    return result;
}

/* For the recorder. */
int next_sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return NEXT(sigprocmask)(how, set, old);
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return mask_signals(NEXT(sigprocmask), how, set, old);
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return mask_signals(NEXT(pthread_sigmask), how, set, old);
}

#define SETTING(name)                                                                              \
    EXPORTED sighandler_t name(int number, sighandler_t handler)                                   \
    {                                                                                              \
        bool comes_back = before(number);                                                          \
        sighandler_t old = NEXT(name)(number, handler);                                            \
        if (comes_back)                                                                            \
            run_guarded(step_back, NULL);                                                          \
        return old;                                                                                \
    }

SETTING(signal)
#ifdef __GLIBC__
SETTING(__sysv_signal) /* What `signal` stands for in strict C. */
#endif
