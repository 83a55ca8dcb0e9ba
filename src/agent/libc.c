#include "agent/libc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

/* Each is named by its symbol, so that it needs no header's declaration, and takes plain words. */
#define DEFINE(type, name, parameters)                                                             \
    type own_##name parameters __asm__(#name);                                                     \
    __attribute__((used)) type own_##name parameters

static WISPI_THREAD_LOCAL int error_number;

DEFINE(int *, __errno_location, (void))
{
    return &WISPI_MINE(error_number);
}

DEFINE(long, syscall, (long number, long a, long b, long c, long d, long e, long f))
{
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = e, sixth __asm__("r9") = f;
    __asm__ __volatile__("syscall"
                         : "+a"(number)
                         : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                         : "rcx", "r11", "memory");
    if (number >= 0 || number < -4095)
        return number;
    WISPI_MINE(error_number) = (int)-number;
    return -1;
}

#define SYSTEM_CALL(name, call)                                                                    \
    DEFINE(long, name, (long a, long b, long c, long d, long e))                                   \
    {                                                                                              \
        return own_syscall(SYS_##call, a, b, c, d, e, 0);                                          \
    }

SYSTEM_CALL(clock_gettime, clock_gettime)
SYSTEM_CALL(close, close)
SYSTEM_CALL(fcntl64, fcntl)
SYSTEM_CALL(flock, flock)
SYSTEM_CALL(fstat64, fstat)
SYSTEM_CALL(getpid, getpid)
SYSTEM_CALL(getppid, getppid)
SYSTEM_CALL(getrlimit64, getrlimit)
SYSTEM_CALL(kill, kill)
SYSTEM_CALL(madvise, madvise)
SYSTEM_CALL(mprotect, mprotect)
SYSTEM_CALL(pread64, pread64)
SYSTEM_CALL(pwrite64, pwrite64)
SYSTEM_CALL(readlink, readlink)
SYSTEM_CALL(sched_yield, sched_yield)
SYSTEM_CALL(sigaltstack, sigaltstack)
SYSTEM_CALL(stat64, stat)
SYSTEM_CALL(uname, uname)

/* The agent makes no file, starts nothing and prints nothing, so these have one answer. */
#define ANSWERS(name, answer)                                                                      \
    DEFINE(long, name, (void))                                                                     \
    {                                                                                              \
        WISPI_MINE(error_number) = ENOSYS;                                                         \
        return answer;                                                                             \
    }

ANSWERS(_setjmp, 1)
ANSWERS(atexit, -1)
ANSWERS(dl_iterate_phdr, 0)
ANSWERS(fchmod, -1)
ANSWERS(fchown, -1)
ANSWERS(fgetxattr, -1)
ANSWERS(getauxval, 0)
ANSWERS(getcwd, 0)
ANSWERS(longjmp, 0)
ANSWERS(poll, -1)
ANSWERS(pthread_atfork, ENOSYS)
ANSWERS(pthread_key_create, ENOSYS)
ANSWERS(pthread_key_delete, ENOSYS)
ANSWERS(pthread_setspecific, ENOSYS)
ANSWERS(rename, -1)
ANSWERS(snprintf, -1)
ANSWERS(strtod, 0)
ANSWERS(unlink, -1)
ANSWERS(write, -1)

/* No bare system call is a point of cancellation. */
DEFINE(int, pthread_setcancelstate, (int state, int *before))
{
    *before = state;
    return 0;
}

DEFINE(long, sysconf, (void))
{
    return 4096; /* Only the size of a page is asked for. */
}

DEFINE(long, open64, (long path, int flags))
{
    return own_syscall(SYS_open, path, flags & ~O_CREAT, 0, 0, 0, 0);
}

DEFINE(long, fstatvfs64, (int handle, struct statvfs *found))
{
    struct statfs raw = {0};
    long result = own_syscall(SYS_fstatfs, handle, (long)&raw, 0, 0, 0, 0);
    *found = (struct statvfs){.f_frsize = (unsigned long)raw.f_frsize,
                              .f_blocks = raw.f_blocks,
                              .f_bavail = raw.f_bavail};
    return result;
}

enum { MASK_SIZE = 8 };

/* The kernel's nanosleep forgets how to restart the wait from which the thread was borrowed. */
DEFINE(long, nanosleep, (const long *time))
{
    long left[] = {time[0], time[1]};
    return own_syscall(SYS_ppoll, 0, 0, (long)left, 0, MASK_SIZE, 0);
}

DEFINE(long, sigprocmask, (int how, long mask, long before))
{
    return own_syscall(SYS_rt_sigprocmask, how, mask, before, MASK_SIZE, 0, 0);
}

DEFINE(long, raise, (int number))
{
    return own_syscall(SYS_tgkill, own_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0),
                       own_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0), number, 0, 0, 0);
}

__attribute__((visibility("hidden"))) void return_from_handler(void);
__asm__(".pushsection .text\nreturn_from_handler: mov $15, %rax\nsyscall\n.popsection");

/* An action that was read keeps its own way back, so it can be put back as it was. */
DEFINE(long, sigaction, (int number, const struct sigaction *action, struct sigaction *before))
{
    enum { HAS_RESTORER = 0x4000000 };
    struct {
        void (*handler)(int);
        unsigned long flags;
        void (*restorer)(void);
        uint64_t mask;
    } raw = {0}, old = {0};
    if (action) {
        raw = (__typeof__(raw)){action->sa_handler, (unsigned)action->sa_flags, action->sa_restorer,
                                0};
        __builtin_memcpy(&raw.mask, &action->sa_mask, MASK_SIZE);
    }
    if (raw.handler && !(raw.flags & HAS_RESTORER)) {
        raw.flags |= HAS_RESTORER;
        raw.restorer = return_from_handler;
    }
    long result =
        own_syscall(SYS_rt_sigaction, number, action ? (long)&raw : 0, (long)&old, MASK_SIZE, 0, 0);
    if (before) {
        *before = (struct sigaction){
            .sa_handler = old.handler, .sa_flags = (int)old.flags, .sa_restorer = old.restorer};
        __builtin_memcpy(&before->sa_mask, &old.mask, MASK_SIZE);
    }
    return result;
}

/* A mapping that finds no place here only stays behind. */
static struct {
    long start, size;
} mappings[1 << 16];
static size_t mappings_used;

static void note_mapping(long start, long size)
{
    for (size_t i = 0; i < sizeof mappings / sizeof *mappings; i++) {
        long none = 0;
        if (mappings[i].start ||
            !__atomic_compare_exchange_n(&mappings[i].start, &none, start, false, __ATOMIC_RELAXED,
                                         __ATOMIC_RELAXED))
            continue;
        mappings[i].size = size;
        for (size_t used = mappings_used; used <= i;)
            __atomic_compare_exchange_n(&mappings_used, &used, i + 1, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED);
        return;
    }
}

/* This comes first, since the address may soon be the program's. */
static void forget_mapping(long start)
{
    for (size_t i = 0; i < __atomic_load_n(&mappings_used, __ATOMIC_RELAXED); i++) {
        if (mappings[i].start == start) {
            mappings[i].size = 0;
            __atomic_store_n(&mappings[i].start, 0, __ATOMIC_RELEASE);
        }
    }
}

DEFINE(long, mmap64, (long hint, long size, int access, int flags, int handle, long offset))
{
    long start = own_syscall(SYS_mmap, hint, size, access, flags, handle, offset);
    if (start != -1 && !(flags & MAP_FIXED))
        note_mapping(start, size);
    return start;
}

DEFINE(long, munmap, (long start, long size))
{
    forget_mapping(start);
    return own_syscall(SYS_munmap, start, size, 0, 0, 0, 0);
}

/* It only ever moves a copy onto the program's code. */
DEFINE(long, mremap, (long start, long size, long new_size, int flags, long target))
{
    forget_mapping(start);
    return own_syscall(SYS_mremap, start, size, new_size, flags, target, 0);
}

void unmap_everything(void)
{
    for (size_t i = 0; i < mappings_used; i++)
        if (mappings[i].start)
            own_munmap(mappings[i].start, mappings[i].size);
}
