/* Preloaded, it shows a SIGCHLD as pending and then takes it, as another thread may. */
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int sigpending(sigset_t *set)
{
    sigemptyset(set);
    sigaddset(set, SIGCHLD);
    sigtimedwait(set, NULL, &(struct timespec){0});
    return syscall(SYS_rt_sigpending, set, NSIG / 8) ? -1 : sigaddset(set, SIGCHLD);
}
