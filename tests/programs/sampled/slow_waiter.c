/* Preloaded, it holds a tracer up after it has heard that a thread has no news, as load may. */
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is reserved. */
int waitid(idtype_t kind, id_t id, siginfo_t *news, int options)
{
    int result = (int)syscall(SYS_waitid, kind, id, news, options, NULL);
    if (!result && kind == P_PID && !news->si_pid)
        usleep(3000);
    return result;
}
