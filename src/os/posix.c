/* The part of the contract that Linux and macOS meet in the same way. */
#include "os/libc.h"

#ifdef WISPI_POSIX

WISPI_INTERNAL void *wispi_os_allocate(size_t size)
{
    void *bytes = wispi_libc_mmap(NULL, size, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | WISPI_MAP_ANONYMOUS, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

WISPI_PRIVATE size_t wispi_past_page(uint64_t position)
{
    return (size_t)position & ((size_t)sysconf(_SC_PAGESIZE) - 1);
}

WISPI_INTERNAL void wispi_os_free(void *bytes, size_t size)
{
    size_t before = wispi_past_page((uintptr_t)bytes);
    munmap((char *)bytes - before, size + before);
}

WISPI_INTERNAL void *wispi_os_map(int file, uint64_t offset, size_t size)
{
    size_t before = wispi_past_page(offset);
    void *bytes = wispi_libc_mmap(NULL, size + before, PROT_READ | PROT_WRITE, MAP_SHARED, file,
                                  (int64_t)(offset - before));
    return bytes == MAP_FAILED ? NULL : (char *)bytes + before;
}

WISPI_INTERNAL void wispi_os_after_fork(void (*in_child)(void))
{
    wispi_libc_atfork(NULL, NULL, in_child);
}

WISPI_INTERNAL void wispi_os_raise_signal_mask(wispi_signal_mask *signal_mask)
{
    /* The kernel kills a thread that faults with the fault's signal blocked. */
    static const uint64_t blocked[WISPI_COUNT(signal_mask->signals)] = {
        ~(uint64_t)((1u << SIGSEGV | 1u << SIGBUS | 1u << SIGFPE | 1u << SIGILL | 1u << SIGTRAP |
                     1u << SIGSYS) >>
                    1)};
    signal_mask->host_errno = errno;
    wispi_libc_sigprocmask(WISPI_SIG_BLOCK, (const wispi_sigset *)(const void *)blocked,
                           (wispi_sigset *)(void *)signal_mask->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &signal_mask->cancel_state);
}

WISPI_INTERNAL void wispi_os_lower_signal_mask(const wispi_signal_mask *signal_mask)
{
    int ours;
    pthread_setcancelstate(signal_mask->cancel_state, &ours);
    wispi_libc_sigprocmask(WISPI_SIG_SETMASK,
                           (const wispi_sigset *)(const void *)signal_mask->signals, NULL);
    errno = signal_mask->host_errno;
}

WISPI_INTERNAL wispi_stack_range wispi_os_signal_stack(void)
{
    wispi_stack_range range = {0, 0};
    wispi_signal_stack stack;
    if (!wispi_libc_sigaltstack(NULL, &stack) && stack.ss_sp) {
        range.start = (uintptr_t)stack.ss_sp;
        range.size = stack.ss_size;
    }
    return range;
}

WISPI_INTERNAL void wispi_os_wait(uint32_t attempts)
{
    /* Yielding does nothing for a holder of lower priority. */
    static const wispi_timespec moment = {0, 50000};
    if (attempts < 16)
        sched_yield();
    else
        wispi_libc_nanosleep(&moment, NULL);
}

static pthread_key_t wispi_exit_key;
static void (*wispi_exit_callback)(void);

/* Handlers run in up to four rounds. Ours waits for the third; sanitizers take the last. */
static const char wispi_exit_rounds[3] = {0};

WISPI_PRIVATE void wispi_thread_exiting(void *round)
{
    const char *next = (const char *)round + 1;
    void (*callback)(void) = WISPI_ACQUIRE(&wispi_exit_callback);
    if (callback && next < wispi_exit_rounds + sizeof wispi_exit_rounds)
        pthread_setspecific(wispi_exit_key, next);
    else if (callback)
        callback();
}

WISPI_INTERNAL void wispi_os_on_thread_exit(void (*on_exit_of_thread)(void))
{
    if (!WISPI_LINKED(pthread_key_create))
        return;
    if (on_exit_of_thread && !pthread_key_create(&wispi_exit_key, wispi_thread_exiting))
        WISPI_RELEASE(&wispi_exit_callback, on_exit_of_thread);
    else if (!on_exit_of_thread && WISPI_SWAP(&wispi_exit_callback, on_exit_of_thread))
        pthread_key_delete(wispi_exit_key);
}

WISPI_INTERNAL void wispi_os_watch_thread(void)
{
    if (WISPI_ACQUIRE(&wispi_exit_callback))
        pthread_setspecific(wispi_exit_key, wispi_exit_rounds);
}

WISPI_INTERNAL uint64_t wispi_os_process_id(void)
{
    return (uint64_t)getpid();
}

WISPI_INTERNAL uint64_t wispi_os_parent_id(void)
{
    return (uint64_t)getppid();
}

WISPI_INTERNAL bool wispi_os_is_running(uint64_t process_id)
{
    return !wispi_libc_kill((int)process_id, 0) || errno != ESRCH;
}

WISPI_INTERNAL void wispi_os_host_name(wispi_builder *name)
{
    struct utsname names;
    if (!uname(&names))
        wispi_add(name, names.nodename);
}

WISPI_PRIVATE bool wispi_within_size_limit(uint64_t end)
{
    wispi_rlimit limit;
    return wispi_libc_getrlimit(RLIMIT_FSIZE, &limit) || end <= limit.rlim_cur;
}

typedef struct wispi_file_status {
    uint64_t device, inode, size;
    bool is_ordinary, has_name;
} wispi_file_status;

/* Of the path, or without one of the open file. Fails as stat does. */
WISPI_PRIVATE int wispi_examine(int file, const char *path, wispi_file_status *found)
{
    struct stat status;
#if defined(SYS_statx) && !defined(__LP64__)
    /* Here the program's struct stat may have no room for a size, an inode or a date. */
    struct {
        uint32_t before_links[4], links, before_mode[2];
        uint16_t mode, spare;
        uint64_t inode, size, before_device[11], device, rest[14];
    } wide;
    if (!wispi_libc_syscall(SYS_statx, path ? -100L /* AT_FDCWD */ : (long)file, path ? path : "",
                            path ? 0L : 0x1000L /* AT_EMPTY_PATH */,
                            0x305L /* STATX_TYPE, _NLINK, _INO and _SIZE */, &wide)) {
        found->device = wide.device;
        found->inode = wide.inode;
        found->size = wide.size;
        found->is_ordinary = S_ISREG(wide.mode);
        found->has_name = wide.links != 0;
        return 0;
    }
#endif
    if (path ? stat(path, &status) : fstat(file, &status))
        return -1;
    found->device = (uint64_t)status.st_dev;
    found->inode = status.st_ino;
    found->size = (uint64_t)status.st_size;
    found->is_ordinary = S_ISREG(status.st_mode);
    found->has_name = status.st_nlink != 0;
    return 0;
}

WISPI_INTERNAL void wispi_os_warn(const char *line, size_t size)
{
    /* A full file or a closed pipe would raise a signal that the program did not earn. */
    wispi_file_status status;
    struct pollfd output = {STDERR_FILENO, POLLOUT, 0};
    if (wispi_examine(STDERR_FILENO, NULL, &status) ||
        (status.is_ordinary && !wispi_within_size_limit(status.size + size)) ||
        (poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP))))
        return;
    while (write(STDERR_FILENO, line, size) < 0 && errno == EINTR)
        continue;
}

/* strerror may allocate to translate. */
WISPI_INTERNAL const char *wispi_os_error_text(int error)
{
    switch (error) {
    case ENOENT:
        return "no such file or folder";
    case ENOTDIR:
        return "part of the path is not a folder";
    case EACCES:
    case EPERM:
        return "permission denied";
    case EROFS:
        return "the file system is read-only";
    case ENOSPC:
    case EDQUOT:
        return "the disk is full";
    case EFBIG:
        return "the file has reached its size limit";
    case EMFILE:
    case ENFILE:
        return "too many files are open";
    case ENAMETOOLONG:
        return "the path is too long";
    case ENOMEM:
        return "no memory could be mapped";
    case EINVAL:
        return "it is not an ordinary file";
    case EBUSY:
        return "another program is writing it";
    case ESTALE:
        return "the file was truncated, or closed and is no longer at its path";
    default:
        return "input or output failed";
    }
}

WISPI_INTERNAL wispi_path_kind wispi_os_path_kind(const char *path)
{
    wispi_file_status status;
    char target;
    if (wispi_libc_readlink(path, &target, 1) >= 0)
        return WISPI_PATH_OTHER;
    if (wispi_examine(-1, path, &status))
        return errno == EOVERFLOW ? WISPI_PATH_FILE : WISPI_PATH_FREE;
    return status.is_ordinary ? WISPI_PATH_FILE : WISPI_PATH_OTHER;
}

WISPI_INTERNAL int wispi_os_absolute_prefix(const char *path, wispi_builder *prefix)
{
    if (path[0] == '/')
        return 0;
    if (!getcwd(prefix->bytes, prefix->capacity))
        return errno == ERANGE ? ENAMETOOLONG : errno;
    prefix->size = strlen(prefix->bytes);
    wispi_add(prefix, prefix->size > 1 ? "/" : "");
    return 0;
}

WISPI_INTERNAL int wispi_os_rename(const char *from, const char *to)
{
    return rename(from, to) ? errno : 0;
}

WISPI_INTERNAL void wispi_os_remove(const char *path)
{
    unlink(path);
}

/* Gives a handle a number that the program is unlikely to count on. */
WISPI_PRIVATE int wispi_os_move_up(int low)
{
    wispi_rlimit limit;
    int high = -1;
    if (!wispi_libc_getrlimit(RLIMIT_NOFILE, &limit))
        high = fcntl(low, WISPI_DUP_CLOEXEC, (int)WISPI_MIN(limit.rlim_cur / 8 * 7, 250));
    if (high >= 0)
        close(low);
    return high >= 0 ? high : low;
}

WISPI_INTERNAL int wispi_os_open(const char *path, bool create, int *file)
{
    int low = wispi_libc_open(path, WISPI_OPEN_FLAGS | (create ? O_CREAT : 0), 0666);
    if (low < 0)
        return errno;
    *file = wispi_os_move_up(low);
    return 0;
}

WISPI_INTERNAL void wispi_os_close(int file)
{
    close(file);
}

WISPI_INTERNAL bool wispi_os_is_at(int file, const char *path)
{
    wispi_file_status opened, named;
    if (wispi_examine(file, NULL, &opened) || wispi_examine(-1, path, &named))
        return errno == EOVERFLOW;
    return opened.device == named.device && opened.inode == named.inode;
}

WISPI_INTERNAL bool wispi_os_is_deleted(int file)
{
    wispi_file_status status;
    return !wispi_examine(file, NULL, &status) && !status.has_name;
}

WISPI_INTERNAL void wispi_os_close_on_exec(int file)
{
    fcntl(file, F_SETFD, FD_CLOEXEC);
}

WISPI_INTERNAL size_t wispi_os_read_checked(int file, uint64_t offset, void *bytes, size_t size,
                                            int *error)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got =
            wispi_libc_pread(file, (char *)bytes + done, size - done, (int64_t)(offset + done));
        if (got > 0) {
            done += (size_t)got;
        } else if (!got || errno != EINTR) {
            *error = got ? errno : *error;
            break;
        }
    }
    return done;
}

WISPI_INTERNAL int wispi_os_write(int file, uint64_t offset, const void *bytes, size_t size)
{
    size_t done = 0;
    if (!wispi_within_size_limit(offset + size))
        return EFBIG;
    while (done < size) {
        ssize_t put = wispi_libc_pwrite(file, (const char *)bytes + done, size - done,
                                        (int64_t)(offset + done));
        if (put > 0)
            done += (size_t)put;
        else if (!put || errno != EINTR)
            return put ? errno : EIO;
    }
    return 0;
}

#endif
