/* Samples each thread by a timer on its own CPU time, for where the kernel's sampling is forbidden.
 *
 * The signal is SIGURG: few programs use it, and it does nothing if one resets its handler. */
#include "probes/probe.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000000000 };

static bool has_handler;
static WISPI_THREAD_LOCAL int timer; /* Plus one. */

/* The kernel looks at these timers once a tick, and counts the periods that have passed. */
static void take_sample(int number, siginfo_t *details, void *context)
{
    (void)number;
    if (details->si_code == SI_TIMER && details->si_value.sival_ptr == &has_handler)
        record_sample(context, ((uint64_t)details->si_overrun + 1) * timer_period_ns());
}

void start_thread_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SIGURG,
                             .sigev_value.sival_ptr = &has_handler};
    struct timespec period = {timer_period_ns() / SECOND, timer_period_ns() % SECOND};
    int id, host_errno = errno;
    sigset_t ours;
    timer = 0;
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (has_handler && !syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &id)) {
        timer = id + 1;
        syscall(SYS_timer_settime, id, 0, &(struct itimerspec){period, period}, NULL);
        /* Many programs start their workers with every signal blocked. */
        sigemptyset(&ours);
        sigaddset(&ours, SIGURG);
        pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
    }
    errno = host_errno;
}

void stop_thread_timer(void)
{
    int host_errno = errno;
    if (timer)
        syscall(SYS_timer_delete, timer - 1);
    timer = 0;
    errno = host_errno;
}

__attribute__((constructor)) static void install_handler(void)
{
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction old;
    if (!is_probing(PROBE_TIMERS) || sigaction(SIGURG, NULL, &old) ||
        (old.sa_handler != SIG_DFL && old.sa_handler != SIG_IGN))
        return;
    has_handler = !sigaction(SIGURG, &action, NULL);
    pthread_atfork(NULL, NULL, start_thread_timer); /* A child inherits no timer. */
    start_thread_timer();
}
