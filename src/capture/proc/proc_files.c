#include "capture/proc/proc_files.h"

#include "base/memory.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { PATH_SIZE = 4200, SECOND = 1000000000 };

#define FORMAT_PATH(path, format)                                                                  \
    char path[PATH_SIZE] = "/proc/";                                                               \
    va_list list;                                                                                  \
    va_start(list, format);                                                                        \
    vsnprintf((path) + strlen(path), sizeof(path) - strlen(path), format, list);                   \
    va_end(list)

int open_proc(const char *format, ...)
{
    FORMAT_PATH(path, format);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static int64_t read_text(int handle, char *bytes, size_t room)
{
    ssize_t size = handle < 0 ? -1 : pread(handle, bytes, room - 1, 0);
    bytes[WISPI_MAX(size, 0)] = 0;
    return size;
}

int64_t read_proc(char *bytes, size_t room, const char *format, ...)
{
    FORMAT_PATH(path, format);
    int handle = open(path, O_RDONLY | O_CLOEXEC);
    int64_t size = read_text(handle, bytes, room);
    if (handle >= 0)
        close(handle);
    return size;
}

bool read_proc_link(char *bytes, size_t room, const char *format, ...)
{
    FORMAT_PATH(path, format);
    ssize_t size = readlink(path, bytes, room - 1);
    bytes[WISPI_MAX(size, 0)] = 0;
    return size > 0;
}

/* The key begins with a line break, which the kernel escapes in a thread's name. */
static const char *field_of(const char *text, const char *key)
{
    const char *line = strstr(text, key);
    return line ? line + strlen(key) : "";
}

static uint32_t last_number_in(const char *line, uint32_t otherwise)
{
    for (char *end; *line && *line != '\n'; line = end + (end == line))
        otherwise = (uint32_t)strtoul(line, &end, 10);
    return otherwise;
}

static uint64_t signals_in(const char *text, const char *key)
{
    return strtoull(field_of(text, key), NULL, 16);
}

bool read_status(uint32_t tid, thread_status *status)
{
    char text[8192];
    if (read_proc(text, sizeof text, "%u/status", tid) <= 0)
        return false;
    const char *name = field_of(text, "Name:\t");
    *status = (thread_status){
        .state = *field_of(text, "\nState:\t"),
        .pid = last_number_in(field_of(text, "\nTgid:\t"), 0),
        .parent_pid = last_number_in(field_of(text, "\nPPid:\t"), 0),
        .tracer = last_number_in(field_of(text, "\nTracerPid:\t"), 0),
        .user = (uint32_t)strtoul(field_of(text, "\nUid:\t"), NULL, 10),
        .own_tid = last_number_in(field_of(text, "\nNSpid:\t"), tid),
        .has_memory = *field_of(text, "\nVmSize:"),
        .has_signal = (signals_in(text, "\nSigPnd:\t") | signals_in(text, "\nShdPnd:\t")) &
                      ~(signals_in(text, "\nSigBlk:\t") | signals_in(text, "\nSigIgn:\t"))};
    status->filters = last_number_in(field_of(text, "\nSeccomp:\t"), 0)
                          ? WISPI_MAX(last_number_in(field_of(text, "\nSeccomp_filters:\t"), 1), 1)
                          : 0;
    status->waits = last_number_in(field_of(text, "\nvoluntary_ctxt_switches:\t"), 0);
    status->resident = 1024 * strtoull(field_of(text, "\nVmRSS:"), NULL, 10);
    status->most_resident = 1024 * strtoull(field_of(text, "\nVmHWM:"), NULL, 10);
    status->anonymous = 1024 * (strtoull(field_of(text, "\nRssAnon:"), NULL, 10) +
                                strtoull(field_of(text, "\nVmSwap:"), NULL, 10));
    status->has_shadow_stack = !strncmp(field_of(text, "\nx86_Thread_features:\t"), "shstk", 5);
    status->own_pid = last_number_in(field_of(text, "\nNStgid:\t"), status->pid);
    snprintf(status->name, sizeof status->name, "%.*s", (int)strcspn(name, "\n"), name);
    return status->pid;
}

static void list_numbers(int folder, wispi_array *numbers)
{
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] > '0' && entry->d_name[0] <= '9')
            *WISPI_PUSH(uint32_t, *numbers) = (uint32_t)strtoul(entry->d_name, NULL, 10);
    closedir(listing);
}

void list_threads(uint32_t pid, wispi_array *tids)
{
    list_numbers(open_proc("%u/task", pid), tids);
}

/* Fields count from 1, as in proc(5). The second is a name, which may have any byte in it. */
static uint64_t field_of_stat(const char *text, int field)
{
    const char *at = strrchr(text, ')');
    for (int i = 2; at && i < field; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

void add_descendants(wispi_array *pids)
{
    enum { PARENT = 4 };
    wispi_array all = {0};
    wispi_map first_child = {0}, next_sibling = {0};
    char text[1024];
    list_numbers(open_proc("."), &all);
    EACH (uint32_t, pid, all) {
        if (*pid == (uint32_t)getpid() ||
            read_proc(text, sizeof text, "%u/task/%u/stat", *pid, *pid) <= 0)
            continue;
        uint32_t *first = wispi_map_at(&first_child, field_of_stat(text, PARENT));
        *wispi_map_at(&next_sibling, *pid) = *first;
        *first = *pid;
    }
    /* Ids that are reused during the listing could make a circle. */
    for (size_t i = 0; i < pids->count && pids->count <= all.count; i++)
        for (uint32_t child = wispi_map_get(&first_child, *WISPI_AT(uint32_t, *pids, i)); child;
             child = wispi_map_get(&next_sibling, child))
            *WISPI_PUSH(uint32_t, *pids) = child;
    wispi_array_free(&all);
    wispi_map_free(&first_child);
    wispi_map_free(&next_sibling);
}

uint64_t cpu_ns_with_children(uint32_t pid)
{
    enum { CHILDREN_USER = 16, CHILDREN_SYSTEM = 17 };
    char text[1024];
    struct timespec own;
    clockid_t clock;
    if (clock_getcpuclockid((pid_t)pid, &clock) || clock_gettime(clock, &own) ||
        read_proc(text, sizeof text, "%u/task/%u/stat", pid, pid) <= 0)
        return 0;
    uint64_t ticks = field_of_stat(text, CHILDREN_USER) + field_of_stat(text, CHILDREN_SYSTEM);
    return (uint64_t)own.tv_sec * SECOND + (uint64_t)own.tv_nsec +
           ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

static struct iovec remote(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size}; /* NOLINT(performance-no-int-to-ptr) */
}

size_t read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec theirs = remote(address, size);
    ssize_t got = process_vm_readv((pid_t)tid, &(struct iovec){bytes, size}, 1, &theirs, 1, 0);
    return (size_t)WISPI_MAX(got, 0);
}

bool write_memory(uint32_t tid, uint64_t address, const void *bytes, size_t size)
{
    struct iovec ours = remote((uintptr_t)bytes, size), theirs = remote(address, size);
    return process_vm_writev((pid_t)tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

int borrow_handle(uint32_t pid, int handle)
{
    enum { PIDFD_OPEN = 434, PIDFD_GETFD = 438 }; /* Older headers lack their names. */
    int process = (int)syscall(PIDFD_OPEN, pid, 0);
    if (process < 0)
        return -1;
    int borrowed = (int)syscall(PIDFD_GETFD, process, handle, 0);
    close(process);
    return borrowed;
}

static void close_kept(int *kept)
{
    if (*kept)
        close(*kept - 1);
    *kept = 0;
}

void close_thread_files(thread_files *files)
{
    close_kept(&files->call);
    close_kept(&files->times);
    close_kept(&files->schedule);
    close_kept(&files->state);
}

/* Opening costs several times what reading does. Some handles are left for other work. */
static int64_t read_again(thread_files *files, int *kept, const char *name, char *bytes,
                          size_t room)
{
    enum { SPARE_HANDLES = 256 };
    if (*kept)
        return read_text(*kept - 1, bytes, room);
    *kept = open_proc("%u/task/%u/%s", files->pid, files->tid, name) + 1;
    int64_t size = read_text(*kept - 1, bytes, room);
    int error = errno;
    if (*kept + SPARE_HANDLES > sysconf(_SC_OPEN_MAX))
        close_kept(kept);
    errno = error;
    return size;
}

sighting look_at_thread(thread_files *files, system_call *call)
{
    char text[256], *at;
    if (read_again(files, &files->call, "syscall", text, sizeof text) <= 0)
        return errno == ENOENT || errno == ESRCH ? SEEN_GONE : SEEN_FORBIDDEN;
    if (text[0] == 'r')
        return SEEN_RUNNING;
    *call = (system_call){.number = strtoll(text, &at, 10)};
    for (size_t i = 0; i < CALL_ARGUMENTS && call->number >= 0; i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return call->pc ? SEEN_BLOCKED : SEEN_GONE; /* A zombie has no stack. */
}

bool is_still_in(thread_files *files, const system_call *call)
{
    system_call now;
    return look_at_thread(files, &now) == SEEN_BLOCKED && !memcmp(&now, call, sizeof now);
}

/* It is printed in milliseconds, with six decimals. */
uint64_t read_last_run(thread_files *files)
{
    char text[256], *at = NULL;
    if (read_again(files, &files->schedule, "sched", text, sizeof text) <= 0 ||
        !(at = strstr(text, "\nse.exec_start")) || !(at = strchr(at, ':')))
        return 0;
    uint64_t ms = strtoull(at + 1, &at, 10);
    return *at == '.' ? ms * 1000000 + strtoull(at + 1, NULL, 10) : 0;
}

size_t read_last_core(thread_files *files)
{
    enum { PROCESSOR = 39 };
    char text[1024];
    return read_again(files, &files->state, "stat", text, sizeof text) > 0
               ? (size_t)field_of_stat(text, PROCESSOR)
               : SIZE_MAX;
}

bool read_times(thread_files *files, thread_times *times)
{
    char text[96], *at;
    if (read_again(files, &files->times, "schedstat", text, sizeof text) <= 0)
        return false;
    times->run_ns = strtoull(text, &at, 10);
    times->queued_ns = strtoull(at, &at, 10);
    times->turns = strtoull(at, &at, 10);
    return true;
}

#endif
