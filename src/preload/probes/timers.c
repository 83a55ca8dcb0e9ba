/* Samples each thread by a timer on its own CPU time, for where the kernel's sampling is forbidden.
 *
 * The signal is SIGURG: few programs use it, and it does nothing if one resets its handler. */
#include "preload/bridge.h"
#include "preload/probe.h"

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

/* The kernel's struct sigevent, whose thread the C libraries do not name alike. */
typedef struct timer_event {
    void *value;
    int signal, method, thread, spare[11];
} timer_event;

static const struct sigaction our_action = {.sa_sigaction = take_sample,
                                            .sa_flags = SA_SIGINFO | SA_RESTART};

static void note_no_timer(void *unused)
{
    static uint32_t is_noted;
    (void)unused;
    if (is_recording() && !WISPI_SWAP(&is_noted, 1u))
        note_escape(WISPI_GAP_ESCAPED, program_invocation_name, "could not be given a timer");
}

void start_thread_timer(void)
{
    enum { TO_THREAD = 4 };
    timer_event event = {.value = &has_handler, .signal = SIGURG, .method = TO_THREAD};
    struct timespec period = {timer_period_ns() / SECOND, timer_period_ns() % SECOND};
    int id, host_errno = errno;
    sigset_t ours;
    timer = 0;
    if (!has_handler || !try_system_calls())
        return;
    event.thread = (pid_t)syscall(SYS_gettid);
    if (!syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &id)) {
        timer = id + 1;
        syscall(SYS_timer_settime, id, 0, &(struct itimerspec){period, period}, NULL);
        /* Many programs start their workers with every signal blocked. */
        sigemptyset(&ours);
        sigaddset(&ours, SIGURG);
        pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
    } else {
        run_guarded(note_no_timer, NULL);
    }
    end_system_calls();
    errno = host_errno;
}

void stop_thread_timer(void)
{
    int host_errno = errno;
    if (timer && try_system_calls()) {
        syscall(SYS_timer_delete, timer - 1);
        end_system_calls();
    }
    timer = 0;
    errno = host_errno;
}

void silence_timers(bool is_silent)
{
    struct sigaction old;
    if (!has_handler || sigaction(SIGURG, NULL, &old) ||
        (is_silent ? old.sa_sigaction != take_sample : old.sa_handler != SIG_DFL))
        return;
    sigaction(SIGURG, is_silent ? &(struct sigaction){.sa_handler = SIG_DFL} : &our_action, NULL);
    if (is_silent)
        note_gap(WISPI_GAP_CONFINED);
}

__attribute__((constructor)) static void install_handler(void)
{
    struct sigaction old;
    if (!is_probing(PROBE_TIMERS) || sigaction(SIGURG, NULL, &old) ||
        (old.sa_handler != SIG_DFL && old.sa_handler != SIG_IGN))
        return;
    has_handler = !sigaction(SIGURG, &our_action, NULL);
    pthread_atfork(NULL, NULL, start_thread_timer); /* A child inherits no timer. */
    start_thread_timer();
}
