#include "base/system.h"

#ifndef _WIN32

#include "capture/launch/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TITLE "witness"

enum { LOOK_MS = 20, WAKE_US = 0 };

#ifdef __linux__

#include <sys/prctl.h>
#include <time.h>

/* The end of the line would not be noticed while it is stopped. */
static void set_up_process(void)
{
    prctl(PR_SET_PDEATHSIG, (long)SIGKILL);
    prctl(PR_SET_NAME, TITLE);
}

static char *first_argument(void)
{
    return program_invocation_name;
}

static bool is_stopped(pid_t process)
{
    char path[32], text[128] = {0};
    snprintf(path, sizeof path, "/proc/%d/stat", (int)process);
    int handle = open(path, O_RDONLY | O_CLOEXEC);
    if (handle < 0)
        return false;
    const char *end_of_name = read(handle, text, sizeof text - 3) > 0 ? strrchr(text, ')') : NULL;
    close(handle);
    return end_of_name && end_of_name[2] == 'T';
}

/* It must not look first and then wait, since the sampler may take a SIGCHLD in between. */
bool take_pending(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    return sigtimedwait(&only, NULL, &(struct timespec){0}) > 0;
}

#else

#include <crt_externs.h>
#include <libproc.h>
#include <sys/proc.h>

static void set_up_process(void)
{
}

static char *first_argument(void)
{
    return **_NSGetArgv();
}

static bool is_stopped(pid_t process)
{
    struct proc_bsdshortinfo facts;
    return proc_pidinfo(process, PROC_PIDT_SHORTBSDINFO, 0, &facts, sizeof facts) > 0 &&
           facts.pbsi_status == SSTOP;
}

/* macOS has no sigtimedwait. */
bool take_pending(int number)
{
    sigset_t set;
    if (sigpending(&set) || sigismember(&set, number) <= 0)
        return false;
    sigemptyset(&set);
    sigaddset(&set, number);
    return !sigwait(&set, &number);
}

#endif

static pid_t witness;
static int line = -1;

/* Whoever picks processes by their command lines must get it with the program, and not with us. */
static void hide_our_arguments(const char *program_name)
{
    char *ours = first_argument();
    size_t size = (uintptr_t)program_name - (uintptr_t)ours;
    if (size < sizeof TITLE || size > (size_t)sysconf(_SC_ARG_MAX))
        return;
    memset(ours, ' ', size - 1);
    memcpy(ours, TITLE, sizeof TITLE);
}

static bool can_read(int handle, int ms)
{
    return poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, ms) > 0;
}

/* Its signals stay blocked, so the kernel keeps the record. It never calls exec, which is what
 * would start the kernel's sampling. */
static void testify(pid_t tool, pid_t program)
{
    for (unsigned char request; getppid() == tool && read(line, &request, 1) == 1;) {
        if (request == WAKE_US) {
            while (!can_read(line, LOOK_MS))
                if (!is_stopped(program))
                    kill(tool, SIGCONT);
            continue;
        }
        bool answer = take_pending(request);
        /* This changes nothing, but on Linux it waits for a signal that is going round a group. */
        setpgid(0, getpgrp());
        if (write(line, &answer, 1) != 1)
            break;
    }
}

int start_witness(pid_t program, char *const *command)
{
    int ends[2];
    pid_t tool = getpid();
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        return errno;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    witness = fork();
    int error = witness < 0 ? errno : 0;
    line = ends[!witness];
    close(ends[!!witness]);
    if (!witness) {
        set_up_process();
        hide_our_arguments(command[0]);
        testify(tool, program);
        _exit(0);
    }
    return error;
}

void stop_witness(void)
{
    /* If it was killed, it has been waited for, and its number is no longer its own. */
    if (witness > 0 && !waitpid(witness, NULL, WNOHANG)) {
        kill(witness, SIGKILL);
        waitpid(witness, NULL, 0);
    }
    close(line);
}

pid_t witness_id(void)
{
    return witness;
}

bool is_witness(pid_t process)
{
    return process == witness;
}

static bool ask(int request)
{
    return write(line, &(unsigned char){(unsigned char)request}, 1) == 1;
}

static bool read_answer(void)
{
    bool answer;
    return read(line, &answer, 1) == 1 && answer;
}

bool was_witnessed(int number)
{
    bool was_woken = false;
    if (!ask(number))
        return false;
    /* SIGSTOP to the group stops it too, and then SIGCONT may come to us alone. */
    while (!can_read(line, LOOK_MS))
        if (is_stopped(witness))
            was_woken = !kill(witness, SIGCONT);
    bool answer = read_answer();
    if (was_woken && ask(SIGCONT))
        read_answer();
    return answer && !(was_woken && number == SIGCONT);
}

void wake_with_program(void)
{
    ask(WAKE_US);
}

#endif
