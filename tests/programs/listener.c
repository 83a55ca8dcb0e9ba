/* Prints the number of each signal that it gets, and obeys orders: its arguments, then its input.
 * Each order is echoed once it has been carried out. */
#include "scenario.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static int offset;

static void print_signal(int number, siginfo_t *details, void *context)
{
    char text[4];
    int saved = errno;
    (void)context;
    number += offset + (details->si_code == SI_QUEUE ? details->si_value.sival_int : 0);
    text[0] = (char)('0' + number / 100);
    text[1] = (char)('0' + number / 10 % 10);
    text[2] = (char)('0' + number % 10);
    text[3] = '\n';
    CHECK(write(STDOUT_FILENO, text, sizeof text) == sizeof text);
    errno = saved;
}

/* The child adds 100 to its numbers, and ends with its parent. */
static void start_child(void)
{
    int ends[2];
    char ready;
    sigset_t all, before;
    sigfillset(&all);
    CHECK(!pipe(ends) && !sigprocmask(SIG_BLOCK, &all, &before));
    offset = fork() ? 0 : 100;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (offset) {
        close(ends[1]);
        _exit((int)read(ends[0], &ready, 1));
    }
}

static void obey(const char *order)
{
    const char *space = strchr(order, ' ');
    int number = space ? (int)strtol(space, NULL, 10) : 0;
    if (!strcmp(order, "group"))
        setpgid(0, 0);
    else if (!strcmp(order, "session"))
        setsid();
    else if (!strcmp(order, "child"))
        start_child();
    else if (!strcmp(order, "childless"))
        CHECK(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    else if (!strcmp(order, "pid"))
        printf("%d ", (int)getpid());
    else if (!strcmp(order, "exit"))
        exit(7);
    else if (!strncmp(order, "default ", 8))
        signal(number, SIG_DFL);
    else if (!strncmp(order, "killpg ", 7))
        kill(0, number);
    else if (!strncmp(order, "raise ", 6))
        raise(number);
    puts(order);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    char line[64];
    struct sigaction action = {.sa_sigaction = print_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    for (int number = 1; number < NSIG; number++)
        if (number != SIGTTIN && number != SIGTTOU)
            sigaction(number, &action, NULL);
    for (int i = 1; i < argc; i++)
        obey(argv[i]);
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = 0;
        obey(line);
    }
    return 0;
}
