#include "base/system.h"

#ifndef _WIN32

#include "capture/launch/job.h"
#include "capture/launch/witness.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static pid_t child, group;
static int terminal;
static bool needs_terminal;

static bool is_pipe(int handle)
{
    struct stat status;
    return !fstat(handle, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

void begin_job(pid_t program)
{
    child = program;
    group = getpgrp();
    terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    /* In a pipeline, a pager keeps the terminal until the program shows that it needs it. */
    needs_terminal = !is_pipe(STDOUT_FILENO);
}

void end_job(void)
{
    if (!are_we_in_the_group())
        setpgid(0, group);
    if (group == getpid() && tcgetpgrp(terminal) == child)
        tcsetpgrp(terminal, group);
    close(terminal);
}

program_place place_of_program(void)
{
    pid_t theirs = getpgid(child);
    if (theirs == group || theirs < 0)
        return IN_THE_GROUP;
    return theirs == child && group == getpid() ? LEADS_IN_OUR_STEAD : HAS_LEFT;
}

bool are_we_in_the_group(void)
{
    return getpgrp() == group;
}

static bool lend_terminal(void)
{
    return needs_terminal && place_of_program() == LEADS_IN_OUR_STEAD &&
           tcgetpgrp(terminal) == group && !tcsetpgrp(terminal, child);
}

void follow_program(void)
{
    /* Its processes may have been stopped for using the terminal before they had it. */
    if (lend_terminal())
        killpg(child, SIGCONT);
    /* Outside the group, all that we get is meant for the program. */
    if (place_of_program() == HAS_LEFT && are_we_in_the_group())
        setpgid(0, 0);
}

/* Returns false if the system would not stop us, as in a group that no shell could continue. */
static bool stop_ourselves(int number)
{
    struct sigaction handled;
    sigset_t only, pending;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &handled);
    wake_with_program();
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    sigaction(number, &handled, NULL);
    return !sigpending(&pending) && sigismember(&pending, SIGCONT);
}

void stop_with_program(int number)
{
    pid_t foreground = tcgetpgrp(terminal);
    bool is_in_front = foreground == group || foreground == child;
    bool leads = place_of_program() == LEADS_IN_OUR_STEAD;
    if (leads && is_in_front && (number == SIGTTIN || number == SIGTTOU)) {
        needs_terminal = true;
        lend_terminal();
        killpg(child, SIGCONT);
        return;
    }
    /* No shell waits for this, and the program's children may still need our answers. */
    if (number == SIGSTOP && !is_in_front)
        return;
    if (!stop_ourselves(number) && leads && number == SIGTSTP)
        killpg(child, SIGCONT);
    needs_terminal = needs_terminal || foreground == child;
    lend_terminal();
}

#endif
