#include "capture/launch/children.h"

#ifndef _WIN32

#include "base/message.h"
#include "capture/launch/job.h"
#include "capture/launch/program.h"
#include "capture/launch/relay.h"
#include "capture/launch/witness.h"
#include "os/os.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__

#include <sys/prctl.h>

static void adopt_orphans(bool adopts)
{
    prctl(PR_SET_CHILD_SUBREAPER, (long)adopts);
}

/* Orphans come to the main thread. What our other threads start is not the program's. */
enum { OURS = __WNOTHREAD };

/* Like waitpid for any child, and it never waits. A stop that our sampler has made is no news, but
 * the kernel reports it to this thread too, so each is looked at before it is taken. */
static pid_t take_news(int *status, bool wants_stops)
{
    siginfo_t news = {0};
    int options = WEXITED | WNOHANG | OURS | (wants_stops ? WSTOPPED : 0);
    if (waitid(P_ALL, 0, &news, options | WNOWAIT))
        return -1;
    if (!news.si_pid || news.si_code == CLD_TRAPPED)
        return 0;
    pid_t changed = news.si_pid;
    news.si_pid = 0;
    if (waitid(P_PID, (id_t)changed, &news, options) || !news.si_pid || news.si_code == CLD_TRAPPED)
        return 0;
    *status = news.si_code == CLD_STOPPED  ? W_STOPCODE(news.si_status)
              : news.si_code == CLD_EXITED ? W_EXITCODE(news.si_status, 0)
                                           : news.si_status;
    return changed;
}

bool has_orphans(int trace)
{
    pid_t ended;
    int status;
    (void)trace;
    while ((ended = take_news(&status, false)) > 0)
        continue;
    return !ended;
}

#else

static bool waits_for_orphans;

static void adopt_orphans(bool adopts)
{
    waits_for_orphans = adopts;
}

static pid_t take_news(int *status, bool wants_stops)
{
    return waitpid(-1, status, WNOHANG | (wants_stops ? WUNTRACED : 0));
}

/* They cannot be adopted, but those that record leave their mark on the file. */
bool has_orphans(int trace)
{
    return waits_for_orphans && wispi_os_is_in_use(trace);
}

#endif

enum { EXIT_SIGNALLED = 128 };

static pid_t child;
static sigset_t inherited_mask;
static bool has_left_child_signals, inherited_child_signal_blocked;

static void block_child_signal(int how, sigset_t *before)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGCHLD);
    pthread_sigmask(how, &only, before);
}

void leave_child_signals(void)
{
    sigset_t before;
    block_child_signal(SIG_BLOCK, &before);
    has_left_child_signals = true;
    inherited_child_signal_blocked = sigismember(&before, SIGCHLD);
}

uint32_t own_helper(void)
{
    return (uint32_t)witness_id();
}

/* It waits at the gate, since it might signal its group before the witness is there. */
static void become_program(const char *path, char **command, const int gate[2])
{
    char go;
    close(gate[1]);
    if (read(gate[0], &go, 1) != 1)
        _exit(EXIT_CANNOT_RUN);
    close(gate[0]);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    if (has_left_child_signals && !inherited_child_signal_blocked)
        block_child_signal(SIG_UNBLOCK, NULL);
    execvp(path, command);
    say("cannot run %s: %s", path, strerror(errno));
    _exit(EXIT_CANNOT_RUN);
}

uint64_t start_program(const char *path, char **command, bool adopts_orphans, exec_notice notice)
{
    sigset_t all;
    int gate[2];
    adopt_orphans(adopts_orphans);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &inherited_mask);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
    if (pipe(gate) || (child = fork()) < 0)
        fail("cannot start %s: %s", path, strerror(errno));
    if (!child) {
        signal(SIGCHLD, on_child);
        become_program(path, command, gate);
    }
    begin_job(child);
    start_relay(child);
    int error = start_witness(child, command);
    if (!error && notice.tell)
        notice.tell(notice.context, (uint32_t)child);
    if (error || write(gate[1], "", 1) != 1)
        fail("cannot start %s: %s", path, strerror(error ? error : errno));
    close(gate[0]);
    close(gate[1]);
    return (uint64_t)child;
}

/* Its stops wait while we hold signals, since one of those may continue it. */
static int relay_until_end(const char *path)
{
    for (;;) {
        int status = 0;
        pid_t changed = take_news(&status, !has_signals_to_relay());
        if (changed < 0)
            fail("cannot wait for %s: %s", path, strerror(errno));
        if (changed == child && !WIFSTOPPED(status))
            return status;
        if (changed == child)
            stop_with_program(WSTOPSIG(status));
        if (!changed) {
            relay_signals(!has_left_child_signals);
            follow_program();
        }
    }
}

program_end wait_for_program(const char *path)
{
    int status = relay_until_end(path);
    stop_witness();
    end_job();
    stop_relay();
    pthread_sigmask(SIG_SETMASK, &inherited_mask, NULL);
    if (!WIFSIGNALED(status))
        return (program_end){.status = (uint32_t)WEXITSTATUS(status)};
    program_end end = {.status = EXIT_SIGNALLED + (uint32_t)WTERMSIG(status),
                       .signal = WTERMSIG(status)};
    snprintf(end.cause, sizeof end.cause, "was killed by signal %d (%s)", end.signal,
             strsignal(end.signal));
    return end;
}

bool was_told_to_stop(void)
{
    return had_signal_to_end();
}

#endif
