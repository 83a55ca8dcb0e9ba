/* Preloaded, it gives all threads but the first one id, as when the system's ids come round. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long number, ...)
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"), words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    long result = real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    return number == SYS_gettid && result != getpid() ? 77777 : result;
}
