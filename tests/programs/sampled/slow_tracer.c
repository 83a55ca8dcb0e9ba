/* Preloaded, it holds a tracer up as load may: between seizing a thread and interrupting it, or
 * with AFTERWARDS, now and then for long while the thread is stopped. */
#include <dlfcn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef AFTERWARDS
#define AFTERWARDS 0
#endif

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is reserved. */
long syscall(long number, ...)
{
    long words[6], (*real)(long, ...);
    void *found = dlsym(RTLD_NEXT, "syscall");
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    int interrupts = number == SYS_ptrace && (int)words[0] == PTRACE_INTERRUPT;
    if (interrupts && !AFTERWARDS)
        usleep(2000);
    memcpy(&real, &found, sizeof real);
    long result = real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    static int count;
    if (interrupts && AFTERWARDS && ++count % 100 == 0)
        usleep(200000);
    return result;
}
