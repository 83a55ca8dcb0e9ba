/* Preloaded, it makes a call of the C library fail.
 *
 *     FAULT="CALL N COUNT ERRNO"   from the Nth call on, COUNT of them fail
 *     FAULT_MARK=FOLDER            is made when one has
 *     FAULT_FULL=PATH              the disk is full while this exists
 *
 * The call "short" is a pwrite as the disk fills: the first gets half of its bytes in, and the
 * rest can only overwrite. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __GLIBC__

static bool fails(const char *call)
{
    static atomic_long calls;
    char *rest = getenv("FAULT");
    const char *mark = getenv("FAULT_MARK");
    size_t size = strlen(call);
    if (!rest || strncmp(rest, call, size) != 0 || rest[size] != ' ')
        return false;
    long past = ++calls - strtol(rest + size, &rest, 10);
    if (past < 0 || past >= strtol(rest, &rest, 10))
        return false;
    if (mark)
        mkdir(mark, 0777);
    errno = (int)strtol(rest, NULL, 10);
    return true;
}

typedef long call(long, long, long, long, long, long);

static call *real(const char *symbol)
{
    call *found;
    void *address = dlsym(RTLD_NEXT, symbol);
    memcpy((void *)&found, (void *)&address, sizeof found);
    return found;
}

/* Every argument of these calls fits a register. */
#define STAND_IN(symbol)                                                                           \
    __attribute__((visibility("default"))) call failing_##symbol __asm__(#symbol);                 \
    long failing_##symbol(long a, long b, long c, long d, long e, long f)
#define FAILING(name, symbol, failure)                                                             \
    STAND_IN(symbol)                                                                               \
    {                                                                                              \
        return fails(#name) ? (failure) : real(#symbol)(a, b, c, d, e, f);                         \
    }

FAILING(mmap, mmap64, -1)
FAILING(munmap, munmap, -1)
FAILING(madvise, madvise, -1)
FAILING(open, open64, -1)
FAILING(pread, pread64, -1)
FAILING(fcntl, fcntl64, -1)
FAILING(flock, flock, -1)
FAILING(stat, stat64, -1)
FAILING(fstat, fstat64, -1)
FAILING(readlink, readlink, -1)
FAILING(rename, rename, -1)
FAILING(unlink, unlink, -1)
FAILING(getcwd, getcwd, 0)
FAILING(getrlimit, getrlimit64, -1)
FAILING(uname, uname, -1)
FAILING(syscall, syscall, -1)
FAILING(sigaltstack, sigaltstack, -1)
FAILING(pthread_key_create, pthread_key_create, errno)
FAILING(pthread_setspecific, pthread_setspecific, errno)

STAND_IN(pwrite64)
{
    static _Thread_local int pending;
    const char *full = getenv("FAULT_FULL");
    if (pending || (full && !access(full, F_OK))) {
        errno = pending ? pending : ENOSPC;
        pending = 0;
        return -1;
    }
    if (fails("short")) {
        static atomic_flag has_filled = ATOMIC_FLAG_INIT;
        int error = errno;
        long room = lseek((int)a, 0, SEEK_END) - d;
        if (!atomic_flag_test_and_set(&has_filled))
            room = c / 2;
        if (room <= 0)
            return -1;
        pending = room < c ? error : 0;
        c = room < c ? room : c;
    }
    return fails("pwrite") ? -1 : real("pwrite64")(a, b, c, d, e, f);
}

#endif
