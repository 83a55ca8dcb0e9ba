#include "capture/children.h"

#include "base/message.h"
#include "capture/program.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

enum { NAP_MS = 5, PATIENCE_MS = 1000 };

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

pid_t start_program(const char *path, char **command, bool adopts_orphans)
{
    static const int passed_on[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigset_t all, before;
#ifdef __linux__
    prctl(PR_SET_CHILD_SUBREAPER, (long)adopts_orphans);
#else
    (void)adopts_orphans;
#endif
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
    return child;
}

int wait_for_program(const char *path)
{
    int status;
    for (pid_t ended; (ended = wait(&status)) != child;)
        if (ended < 0)
            fail("cannot wait for %s: %s", path, strerror(errno));
    child = 0;
    return status;
}

/* After a Ctrl-C they get a moment, since they have had the signal too. */
void wait_for_orphans(bool quietly)
{
    pid_t ended;
    for (long waited = 0; (ended = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (ended)
            continue;
        if (told_to_stop && waited >= PATIENCE_MS)
            return;
        if (waited == PATIENCE_MS && !quietly)
            say("the program has ended; recording what it left running, until that ends or Ctrl-C");
        poll(NULL, 0, waited < PATIENCE_MS ? NAP_MS : 10 * NAP_MS);
        waited += NAP_MS;
    }
}
