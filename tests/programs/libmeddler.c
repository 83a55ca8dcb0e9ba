/* Preloaded into the tool. After its Nth read or mapping of a file, where N is MEDDLE_AT, it does
 * what MEDDLE says to trace.wisp: "delete", or cut it to that size. "kill" kills the tool. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define FIND(next, name) (*(void **)&(next) = dlsym(RTLD_NEXT, name))

static void meddle(void)
{
    static long calls;
    const char *what = getenv("MEDDLE"), *when = getenv("MEDDLE_AT");
    if (!what || !when || __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED) != atol(when))
        return;
    if (!strcmp(what, "kill"))
        raise(SIGKILL);
    if (!strcmp(what, "delete") ? unlink("trace.wisp") : truncate("trace.wisp", atol(what)))
        abort();
}

EXPORTED ssize_t pread64(int file, void *bytes, size_t size, off64_t offset)
{
    ssize_t (*next)(int, void *, size_t, off64_t);
    FIND(next, "pread64");
    ssize_t got = next(file, bytes, size, offset);
    meddle();
    return got;
}

EXPORTED void *mmap64(void *place, size_t size, int access, int flags, int file, off64_t offset)
{
    void *(*next)(void *, size_t, int, int, int, off64_t);
    FIND(next, "mmap64");
    void *bytes = next(place, size, access, flags, file, offset);
    if (file >= 0)
        meddle();
    return bytes;
}
