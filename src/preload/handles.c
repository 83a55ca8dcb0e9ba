/* A program that has changed its user or its root could not open our files again, so the
 * interposers here keep them open. The program may still take their numbers for files of its own.
 */
#include "preload/handles.h"

#include "preload/bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int library = -1;
static struct stat library_status;

static void hold_library(void *unused)
{
    const char *path = own_library()->l_name;
    (void)unused;
    if (!strncmp(path, BY_HANDLE, strlen(BY_HANDLE))) {
        library = (int)strtol(path + strlen(BY_HANDLE), NULL, 10);
        lend_handle(library, false);
    } else if (is_recording()) {
        int low = open(path, O_RDONLY | O_CLOEXEC);
        library = fcntl(low, F_DUPFD_CLOEXEC, last_trace_handle());
        close(low);
    }
    fstat(library, &library_status);
}

__attribute__((constructor)) static void hold_at_start(void)
{
    start_recorder();
    run_aside(hold_library, NULL);
}

int library_handle(void)
{
    struct stat status;
    return !fstat(library, &status) && status.st_ino == library_status.st_ino &&
                   status.st_dev == library_status.st_dev
               ? library
               : -1;
}

void lend_handle(int handle, bool lends)
{
    if (handle >= 0)
        fcntl(handle, F_SETFD, lends ? 0 : FD_CLOEXEC);
}

typedef struct handle_range {
    unsigned first, last;
    unsigned kept[2]; /* In order. UINT_MAX stands for none. */
} handle_range;

static bool is_within(const handle_range *range, int handle)
{
    return handle >= 0 && (unsigned)handle >= range->first && (unsigned)handle <= range->last;
}

/* The program may have put files of its own at our numbers. */
static void check_numbers(void *context)
{
    handle_range *range = context;
    int trace = last_trace_handle();
    unsigned one = is_within(range, trace) && is_trace(trace) ? (unsigned)trace : UINT_MAX;
    unsigned other = is_within(range, library) ? (unsigned)library_handle() : UINT_MAX;
    range->kept[0] = WISPI_MIN(one, other);
    range->kept[1] = WISPI_MAX(one, other);
}

static handle_range find_ours(unsigned first, unsigned last)
{
    handle_range range = {first, last, {UINT_MAX, UINT_MAX}};
    if (is_recording() && !is_in_recorder() &&
        (is_within(&range, last_trace_handle()) || is_within(&range, library)) &&
        try_system_calls()) {
        run_guarded(check_numbers, &range);
        end_system_calls();
    }
    return range;
}

static bool is_ours(int handle)
{
    return find_ours((unsigned)handle, (unsigned)handle).kept[0] != UINT_MAX;
}

/* It succeeds, since the program may have found the number in /proc. */
EXPORTED int close(int handle)
{
    return is_ours(handle) ? 0 : NEXT(close)(handle);
}

/* Bash would take a number that is open for one of its own, and undo a redirection to it. */
#define CONTROLLING(name)                                                                          \
    EXPORTED int interposed_##name(int handle, int command, void *argument) __asm__(#name);        \
    int interposed_##name(int handle, int command, void *argument)                                 \
    {                                                                                              \
        static any_function *known;                                                                \
        if (WISPI_UNLIKELY(command == F_GETFD) && is_ours(handle)) {                               \
            errno = EBADF;                                                                         \
            return -1;                                                                             \
        }                                                                                          \
        any_function *next = WISPI_LOAD(&known) ? known : find_next(&known, #name);                \
        return ((int (*)(int, int, ...))next)(handle, command, argument);                          \
    }

CONTROLLING(fcntl)
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 28
CONTROLLING(fcntl64)
#endif

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34

EXPORTED int close_range(unsigned first, unsigned last, int flags)
{
    handle_range range = find_ours(first, last);
    for (size_t i = 0; i < WISPI_COUNT(range.kept) && range.kept[i] != UINT_MAX; i++) {
        if (first < range.kept[i] && NEXT(close_range)(first, range.kept[i] - 1, flags))
            return -1;
        first = range.kept[i] + 1;
    }
    return first > last && first != range.first ? 0 : NEXT(close_range)(first, last, flags);
}

EXPORTED void closefrom(int first)
{
    handle_range range = find_ours((unsigned)WISPI_MAX(first, 0), UINT_MAX);
    int host_errno = errno;
    /* Without the kernel's close_range, the C library knows another way. */
    if (range.kept[0] == UINT_MAX || close_range(range.first, range.last, 0))
        NEXT(closefrom)(first);
    errno = host_errno;
}

#endif
