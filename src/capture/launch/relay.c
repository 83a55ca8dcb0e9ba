#include "base/system.h"

#ifndef _WIN32

#include "capture/launch/job.h"
#include "capture/launch/relay.h"
#include "capture/launch/witness.h"
#include "os/os.h"

#include <sys/select.h>
#include <unistd.h>

enum { MILLISECOND = 1000000, LONGEST_WAIT_NS = 50 * MILLISECOND, MAX_HELD = 256 };

/* `timeout` signals us and then the group, and a service manager each process in turn. The kernel
 * merges signals that come so close together, so ours waits this long for its twin. */
enum { TWIN_NS = 20 * MILLISECOND };

typedef struct held_signal {
    siginfo_t details;
    uint64_t due_ns; /* Zero until it has been looked at. */
} held_signal;

static pid_t child;
static struct sigaction inherited[NSIG];
static volatile sig_atomic_t is_relaying, must_end;
static bool hears_group = true;

/* The handler adds to these only while we wait, and at most one signal of each number. */
static held_signal held[MAX_HELD + NSIG];
static volatile sig_atomic_t held_count;

static bool is_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static bool is_real_time(int number)
{
    return number >= 32;
}

static bool is_our_fault(const siginfo_t *details)
{
    int number = details->si_signo;
    return details->si_code > 0 && details->si_code != SI_USER &&
           (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE);
}

/* Is it about our own children, writes or processor time? */
static bool is_about_us(const siginfo_t *details)
{
    int number = details->si_signo;
    if (number == SIGCHLD || number == SIGXCPU)
        return details->si_code != SI_USER;
    return (number == SIGPIPE || number == SIGXFSZ) && details->si_pid == getpid();
}

static bool asks_to_end(int number)
{
    return number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP ||
           (!is_relaying && (number == SIGALRM || number == SIGABRT || number == SIGXCPU));
}

static void note_signal(int number, siginfo_t *details, void *context)
{
    (void)context;
    if (is_our_fault(details)) {
        sigaction(number, inherited + number, NULL); /* The instruction will fault again. */
        return;
    }
    if (asks_to_end(number) && inherited[number].sa_handler != SIG_IGN)
        must_end = true;
    if (is_relaying && !is_about_us(details) && held_count < (int)WISPI_COUNT(held))
        held[held_count++] = (held_signal){.details = *details};
}

/* What we inherited as ignored is caught too, since the program may have a handler by now. */
void start_relay(pid_t program)
{
    struct sigaction action = {.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    child = program;
    is_relaying = true;
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &action, inherited + number);
}

/* The others stay caught, so that a late one does not leave the trace unfinished. */
void stop_relay(void)
{
    for (int number = 1; number < NSIG; number++) {
        if (take_pending(number) && asks_to_end(number) && inherited[number].sa_handler != SIG_IGN)
            must_end = true;
        if (is_stop(number) || number == SIGCHLD)
            sigaction(number, inherited + number, NULL);
    }
    is_relaying = false;
}

static void forget(int index)
{
    held_count--;
    memmove(held + index, held + index + 1, (size_t)(held_count - index) * sizeof *held);
}

static bool is_pending(int number)
{
    sigset_t pending;
    return !sigpending(&pending) && sigismember(&pending, number) > 0;
}

/* A stop and SIGCONT each cancel the other while it waits, in the witness too. */
static bool is_cancelled(int index)
{
    int number = held[index].details.si_signo;
    if (!is_stop(number) && number != SIGCONT)
        return false;
    for (int i = index + 1; i < held_count; i++)
        if (is_stop(number) ? held[i].details.si_signo == SIGCONT
                            : is_stop(held[i].details.si_signo))
            return true;
    return is_stop(number) ? is_pending(SIGCONT)
                           : is_pending(SIGTSTP) || is_pending(SIGTTIN) || is_pending(SIGTTOU);
}

static bool went_to_group(const siginfo_t *details)
{
    int number = details->si_signo;
    if (details->si_code == SI_QUEUE || !was_witnessed(number) || !hears_group)
        return false;
    /* The witness may have merged several into one, so ours are merged too. */
    while (!is_real_time(number) && take_pending(number) && was_witnessed(number))
        continue;
    return true;
}

/* Returns true if nothing more is to be done with it. */
static bool settle_if_for_group(const siginfo_t *details)
{
    program_place place = place_of_program();
    if (!went_to_group(details))
        return false;
    if (place == LEADS_IN_OUR_STEAD)
        killpg(child, details->si_signo);
    /* We have yet to follow it out. From our parent, this may be two signals that were merged. */
    if (place == HAS_LEFT && details->si_pid == getppid() && !is_real_time(details->si_signo))
        kill(child, details->si_signo);
    return true;
}

static void forget_with_twins(int index)
{
    siginfo_t details = held[index].details;
    forget(index);
    for (int i = held_count; i-- && !is_real_time(details.si_signo);)
        if (held[i].details.si_signo == details.si_signo &&
            held[i].details.si_pid == details.si_pid)
            forget(i);
}

static void pass_on(const siginfo_t *details)
{
    /* The program meant it for its parent, and the witness only to wake us. */
    if (details->si_pid == child || is_witness(details->si_pid))
        return;
#ifdef __linux__
    if (details->si_code == SI_QUEUE) {
        sigqueue(child, details->si_signo, details->si_value);
        return;
    }
#endif
    kill(child, details->si_signo);
}

/* Each is looked at as it comes, and again in its turn. Returns false if none needed that. */
static bool look_at_one(uint64_t now)
{
    int index = 0;
    if (held_count && held[0].due_ns > now)
        while (index < held_count && held[index].due_ns)
            index++;
    if (index == held_count)
        return false;
    held_signal *next = held + index;
    if (settle_if_for_group(&next->details)) {
        forget_with_twins(index);
    } else if (next->due_ns) {
        if (!is_cancelled(index))
            pass_on(&next->details);
        forget(index);
    } else {
        next->due_ns = now + (is_real_time(next->details.si_signo) ? 0 : TWIN_NS);
    }
    return true;
}

/* After we have left the group, some of its signals may still be waiting for us. */
static void notice_leaving(void)
{
    if (!hears_group || held_count || are_we_in_the_group())
        return;
    for (int number = 1; number < NSIG; number++)
        if (is_pending(number))
            return;
    hears_group = false;
}

void relay_signals(bool hears_of_children)
{
    sigset_t blocked;
    notice_leaving();
    uint64_t now = wispi_os_monotonic_ns(),
             until = held_count ? held[0].due_ns
                                : now + (hears_of_children ? LONGEST_WAIT_NS : LONGEST_WAIT_NS / 5);
    if (held_count < MAX_HELD)
        sigemptyset(&blocked);
    else
        sigfillset(&blocked);
    if (!hears_of_children)
        sigaddset(&blocked, SIGCHLD);
    pselect(0, NULL, NULL, NULL,
            &(struct timespec){.tv_nsec = until > now ? (long)(until - now) : 0}, &blocked);
    while (look_at_one(wispi_os_monotonic_ns()))
        continue;
}

bool has_signals_to_relay(void)
{
    return held_count || is_pending(SIGCONT);
}

bool had_signal_to_end(void)
{
    return must_end;
}

#endif
