#include "capture/children.h"

#ifndef _WIN32

#include "base/message.h"
#include "capture/program.h"
#include "platform/os.h"

#include <errno.h>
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

bool has_orphans(int trace)
{
    pid_t ended;
    (void)trace;
    while ((ended = waitpid(-1, NULL, WNOHANG | OURS)) > 0)
        continue;
    return !ended;
}

#else

static bool waits_for_orphans;

static void adopt_orphans(bool adopts)
{
    waits_for_orphans = adopts;
}

enum { OURS = 0 };

/* They cannot be adopted, but those that record leave their mark on the file. */
bool has_orphans(int trace)
{
    return waits_for_orphans && wispi_os_is_in_use(trace);
}

#endif

enum { EXIT_SIGNALLED = 128 };

static volatile pid_t child;
static volatile sig_atomic_t told_to_stop;

/* The terminal sends its signals to the program too. Others reach only us, and are passed on. */
static void pass_on(int number, siginfo_t *details, void *context)
{
    int saved = errno;
    (void)context;
    if (child && details->si_pid && details->si_pid != child)
        kill(child, number);
    if (number != SIGUSR1 && number != SIGUSR2)
        told_to_stop = 1;
    errno = saved;
}

uint64_t start_program(const char *path, char **command, bool adopts_orphans)
{
    static const int passed_on[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigset_t all, before;
    adopt_orphans(adopts_orphans);
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
    child = fork();
    if (child < 0)
        fail("cannot start %s: %s", path, strerror(errno));
    if (!child) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(path, command);
        say("cannot run %s: %s", path, strerror(errno));
        _exit(EXIT_CANNOT_RUN);
    }
    for (size_t i = 0; i < WISPI_COUNT(passed_on); i++)
        sigaction(passed_on[i], &action, NULL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return (uint64_t)child;
}

program_end wait_for_program(const char *path)
{
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, OURS)) != child;)
        if (ended < 0)
            fail("cannot wait for %s: %s", path, strerror(errno));
    child = 0;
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
    return told_to_stop;
}

#endif
