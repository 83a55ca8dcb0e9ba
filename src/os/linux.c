/* Linux, with glibc or musl. posix.c and elf.c have the rest. */
#include "os/libc.h"
#include "os/valgrind.h"

#ifdef __linux__

#include <sys/auxv.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

/* On a 32-bit processor, the function of the plain name fails from 2038 on. */
#if (defined(__TIMESIZE) && __TIMESIZE == 32 && __GLIBC_MINOR__ >= 34) || defined(_REDIR_TIME64)
typedef struct wispi_clock_reading {
    uint64_t tv_sec;
    uint32_t tv_nsec, padding;
} wispi_clock_reading;
extern int wispi_libc_clock_gettime(int, wispi_clock_reading *) __asm__("__clock_gettime64");
#else
typedef wispi_timespec wispi_clock_reading;
extern int wispi_libc_clock_gettime(int, wispi_clock_reading *) __asm__("clock_gettime");
#endif
extern int wispi_libc_madvise(void *, size_t, int) __asm__("madvise");

WISPI_PRIVATE void wispi_add_file(wispi_builder *text, const char *path)
{
    int file = wispi_libc_open(path, (WISPI_OPEN_FLAGS & ~O_RDWR) | O_RDONLY);
    if (file < 0)
        return;
    text->size += wispi_os_read(file, 0, text->bytes + text->size, text->capacity - text->size - 1);
    text->bytes[text->size] = 0;
    close(file);
}

WISPI_INTERNAL uint32_t wispi_os_best_clock(void)
{
#if defined(__x86_64__) || defined(__i386__)
    char bytes[128];
    wispi_builder sources = wispi_build(bytes, sizeof bytes);
    unsigned a, b, c, d;
    __cpuid(0x80000000, a, b, c, d);
    if (a < 0x80000007)
        return WISPI_CLOCK_MONOTONIC;
    __cpuid(0x80000007, a, b, c, d);
    /* The kernel withdraws a counter that it has seen drift between cores. */
    wispi_add_file(&sources, "/sys/devices/system/clocksource/clocksource0/available_clocksource");
    if ((d & 1u << 8) && (!sources.size || strstr(bytes, "tsc")))
        return WISPI_CLOCK_TSC;
    return WISPI_CLOCK_MONOTONIC;
#else
    return WISPI_HAS_CPU_TICKS ? WISPI_CLOCK_CNTVCT : WISPI_CLOCK_MONOTONIC;
#endif
}

WISPI_PRIVATE uint64_t wispi_read_system_clock(int which)
{
    wispi_clock_reading now;
    memset(&now, 0, sizeof now);
    wispi_libc_clock_gettime(which, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

WISPI_INTERNAL uint64_t wispi_os_monotonic_ns(void)
{
    return wispi_read_system_clock(1 /* CLOCK_MONOTONIC */);
}

WISPI_INTERNAL uint64_t wispi_os_wall_ns(void)
{
    return wispi_read_system_clock(0 /* CLOCK_REALTIME */);
}

/* An emulator may accept any advice and do nothing, so first give it some that must fail. */
WISPI_INTERNAL bool wispi_os_wipe_on_fork(void *bytes, size_t size)
{
    return wispi_libc_madvise(bytes, size, -1) &&
           !wispi_libc_madvise(bytes, size, 18 /* MADV_WIPEONFORK */);
}

WISPI_INTERNAL bool wispi_os_await_change(const uint32_t *word, uint32_t value, uint32_t ms)
{
    wispi_timespec most = {(long)(ms / 1000), (long)(ms % 1000) * 1000000};
    return !wispi_libc_syscall(SYS_futex, word, 0L /* FUTEX_WAIT */, (long)value, &most) ||
           errno == EAGAIN || errno == EINTR;
}

WISPI_INTERNAL void wispi_os_wake_all(const uint32_t *word)
{
    wispi_libc_syscall(SYS_futex, word, 1L /* FUTEX_WAKE */, (long)INT32_MAX);
}

/* A relative name would be wrong after a chdir, and so would the process's own file if it was
 * started through the loader. So the kernel is asked what is mapped. */
WISPI_INTERNAL void wispi_os_module_path(const wispi_module *module, wispi_builder *path)
{
    unsigned long in_page = getauxval(AT_PAGESZ) - 1;
    char link[64];
    ssize_t size = -1;
    snprintf(link, sizeof link, "/proc/self/map_files/%lx-%lx",
             (unsigned long)module->start & ~in_page,
             ((unsigned long)module->end + in_page) & ~in_page);
    if (module->is_program || module->name[0] != '/' || !strncmp(module->name, "/proc/", 6))
        size = wispi_libc_readlink(link, path->bytes, path->capacity - 1);
    if (size <= 0 && module->is_program)
        size = wispi_libc_readlink("/proc/self/exe", path->bytes, path->capacity - 1);
    if (size > 0) {
        path->size = (size_t)size;
        path->bytes[size] = 0;
    } else {
        const char *name = module->is_program ? (const char *)getauxval(AT_EXECFN) : module->name;
        wispi_os_absolute_prefix(name ? name : "/", path);
        wispi_add(path, name ? name : "");
    }
}

/* A lock on the first byte that belongs to the opening, not to the process. Returns its type. */
WISPI_PRIVATE int wispi_lock_byte(int file, long command, short type)
{
    struct {
        short type, whence;
        int64_t start, size;
        int pid;
    } lock = {type, 0, 0, 1, 0};
#ifdef SYS_fcntl64
    long call = SYS_fcntl64;
#else
    long call = SYS_fcntl;
#endif
    return wispi_libc_syscall(call, (long)file, command, &lock) ? F_UNLCK : lock.type;
}

WISPI_INTERNAL void wispi_os_mark_in_use(int file, bool in_use)
{
    wispi_lock_byte(file, 37 /* F_OFD_SETLK */, in_use ? F_RDLCK : F_UNLCK);
}

WISPI_INTERNAL bool wispi_os_is_in_use(int file)
{
    return wispi_lock_byte(file, 36 /* F_OFD_GETLK */, F_WRLCK) != F_UNLCK;
}

/* The kernel compares the word with zero, and then is to move none of its waiters. */
WISPI_INTERNAL bool wispi_os_is_readable(uintptr_t address)
{
    int host_errno = errno;
    uintptr_t word = address & ~(uintptr_t)3;
    bool is_readable;
    wispi_tell_valgrind(WISPI_VALGRIND_IGNORE_ERRORS, 1, 0);
    is_readable = !wispi_libc_syscall(SYS_futex, word, 132L /* FUTEX_CMP_REQUEUE_PRIVATE */, 0L, 0L,
                                      word, 0L) ||
                  errno == EAGAIN;
    wispi_tell_valgrind(WISPI_VALGRIND_IGNORE_ERRORS, UINTPTR_MAX, 0);
    errno = host_errno;
    return is_readable;
}

WISPI_INTERNAL uint64_t wispi_os_thread_id(void)
{
    return (uint64_t)wispi_libc_syscall(SYS_gettid);
}

WISPI_INTERNAL void wispi_os_thread_name(wispi_builder *name)
{
    char bytes[17] = "";
    wispi_libc_syscall(SYS_prctl, 16L /* PR_GET_NAME */, bytes, 0L, 0L, 0L);
    wispi_add(name, bytes);
}

WISPI_INTERNAL void wispi_os_name_of_thread(uint64_t id, wispi_builder *name)
{
    char bytes[64];
    wispi_builder path = wispi_build(bytes, sizeof bytes);
    wispi_add(&path, "/proc/self/task/");
    wispi_add_number(&path, id);
    wispi_add(&path, "/comm");
    wispi_add_file(name, bytes);
    if (name->size)
        name->bytes[--name->size] = 0; /* It ends in a line break. */
}

WISPI_INTERNAL uint64_t wispi_os_process_identity(void)
{
    const void *drawn_at_exec = (const void *)getauxval(AT_RANDOM);
    return wispi_os_process_id() << 32 | (drawn_at_exec ? wispi_checksum(drawn_at_exec, 16) : 0);
}

WISPI_INTERNAL void wispi_os_command_line(wispi_builder *arguments)
{
    wispi_add_file(arguments, "/proc/self/cmdline");
}

WISPI_INTERNAL const char *wispi_os_setting(const char *name)
{
    const char *value = getauxval(AT_SECURE) ? NULL : getenv(name);
    return value && *value ? value : NULL;
}

WISPI_INTERNAL void wispi_os_run_last(void (*finish)(void))
{
#ifdef __GLIBC__
    /* glibc runs a handler registered now after every library's destructors. */
    if (!atexit(finish))
        return;
#endif
    finish();
}

WISPI_INTERNAL bool wispi_os_try_lock(int file)
{
    return !flock(file, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK;
}

WISPI_INTERNAL void wispi_os_unlock(int file)
{
    flock(file, LOCK_UN);
}

WISPI_INTERNAL bool wispi_os_thread_is_gone(uint64_t thread_id)
{
    return wispi_libc_syscall(SYS_tgkill, (long)wispi_os_process_id(), (long)thread_id, 0L) &&
           errno == ESRCH;
}

#endif
