/* macOS. posix.c and macho.c have the rest. */
#include "os/libc.h"

#ifdef __APPLE__

#include <crt_externs.h>

WISPI_INTERNAL uint32_t wispi_os_best_clock(void)
{
#ifdef __aarch64__
    return WISPI_CLOCK_CNTVCT;
#else
    return WISPI_CLOCK_TSC; /* macOS itself requires an invariant one. */
#endif
}

/* Here CLOCK_MONOTONIC has only microseconds. */
WISPI_INTERNAL uint64_t wispi_os_monotonic_ns(void)
{
    return clock_gettime_nsec_np(CLOCK_UPTIME_RAW);
}

WISPI_INTERNAL uint64_t wispi_os_wall_ns(void)
{
    return clock_gettime_nsec_np(CLOCK_REALTIME);
}

WISPI_INTERNAL bool wispi_os_wipe_on_fork(void *bytes, size_t size)
{
    (void)bytes;
    (void)size;
    return false;
}

WISPI_INTERNAL bool wispi_os_await_change(const uint32_t *word, uint32_t value, uint32_t ms)
{
    for (; ms && WISPI_LOAD(word) == value; ms--)
        poll(NULL, 0, 1);
    return ms != 0;
}

WISPI_INTERNAL void wispi_os_wake_all(const uint32_t *word)
{
    (void)word;
}

WISPI_INTERNAL void wispi_os_module_path(const wispi_module *module, wispi_builder *path)
{
    wispi_os_absolute_prefix(module->name, path);
    wispi_add(path, module->name);
}

/* Here flock would share one list with the mark, and cover it. So each has a byte of its own. */
enum { WISPI_MARK_BYTE, WISPI_LOCK_BYTE };

/* Locks that belong to an opening of the file. Older SDKs have no names for them. */
enum { WISPI_OFD_SETLK = 90, WISPI_OFD_GETLK = 92 };

WISPI_PRIVATE int wispi_lock_byte(int file, int command, off_t byte, short *type)
{
    struct flock lock = {byte, 1, 0, *type, SEEK_SET};
    int error = fcntl(file, command, &lock) ? errno : 0;
    *type = lock.l_type;
    return error;
}

WISPI_INTERNAL bool wispi_os_try_lock(int file)
{
    short type = F_WRLCK;
    return wispi_lock_byte(file, WISPI_OFD_SETLK, WISPI_LOCK_BYTE, &type) != EAGAIN;
}

WISPI_INTERNAL void wispi_os_unlock(int file)
{
    short type = F_UNLCK;
    wispi_lock_byte(file, WISPI_OFD_SETLK, WISPI_LOCK_BYTE, &type);
}

WISPI_INTERNAL void wispi_os_mark_in_use(int file, bool in_use)
{
    short type = in_use ? F_RDLCK : F_UNLCK;
    wispi_lock_byte(file, WISPI_OFD_SETLK, WISPI_MARK_BYTE, &type);
}

WISPI_INTERNAL bool wispi_os_is_in_use(int file)
{
    short type = F_WRLCK;
    return !wispi_lock_byte(file, WISPI_OFD_GETLK, WISPI_MARK_BYTE, &type) && type != F_UNLCK;
}

/* The kernel reads the set of signals before it finds that the request makes no sense. */
WISPI_INTERNAL bool wispi_os_is_readable(uintptr_t address)
{
    int host_errno = errno;
    bool is_readable = sigprocmask(-1, (const sigset_t *)address, NULL) && errno == EINVAL;
    errno = host_errno;
    return is_readable;
}

WISPI_INTERNAL uint64_t wispi_os_thread_id(void)
{
    uint64_t id = 0;
    pthread_threadid_np(NULL, &id);
    return id;
}

WISPI_INTERNAL void wispi_os_thread_name(wispi_builder *name)
{
    char bytes[64] = "";
    pthread_getname_np(pthread_self(), bytes, sizeof bytes);
    wispi_add(name, bytes);
}

/* The stack's address is drawn anew at each exec. */
WISPI_INTERNAL uint64_t wispi_os_process_identity(void)
{
    char **arguments = *_NSGetArgv();
    return wispi_os_process_id() << 32 | wispi_checksum(&arguments, sizeof arguments);
}

WISPI_INTERNAL void wispi_os_command_line(wispi_builder *arguments)
{
    char **argument;
    for (argument = *_NSGetArgv(); *argument; argument++)
        wispi_add_bytes(arguments, *argument, strlen(*argument) + 1);
}

WISPI_INTERNAL const char *wispi_os_setting(const char *name)
{
    const char *value = issetugid() ? NULL : getenv(name);
    return value && *value ? value : NULL;
}

WISPI_INTERNAL void wispi_os_run_last(void (*finish)(void))
{
    finish();
}

#endif
