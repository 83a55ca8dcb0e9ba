#include "base/memory.h"
#include "base/message.h"
#include "base/parallel.h"
#include "base/system.h"

#ifndef _WIN32

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

#ifdef __APPLE__
#define UTF8_LOCALE "UTF-8"
#define st_ctim st_ctimespec
#define st_mtim st_mtimespec
#else
#define UTF8_LOCALE "C.UTF-8"
#endif

void set_up_output(void)
{
    setlocale(LC_CTYPE, UTF8_LOCALE); /* For the widths of characters. */
}

size_t terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

size_t character_width(uint32_t character)
{
    int width = wcwidth((wchar_t)character);
    return width < 0 ? 1 : (size_t)width;
}

void add_shell_word(wispi_builder *out, const char *word)
{
    const char *quote = strpbrk(word, " \t\n!\"#$&'()*;<>?[\\]^`{|}~") ? "'" : "";
    wispi_add(out, quote);
    for (; *word; word++)
        wispi_add_bytes(out, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    wispi_add(out, quote);
}

static file_kind kind_in(const struct stat *status)
{
    if (S_ISREG(status->st_mode))
        return KIND_FILE;
    return S_ISDIR(status->st_mode) ? KIND_FOLDER : KIND_OTHER;
}

file_kind kind_at(const char *path)
{
    struct stat status;
    return lstat(path, &status) ? KIND_MISSING : kind_in(&status);
}

bool is_network_path(const char *path)
{
    (void)path;
    return false;
}

char *whole_path(const char *path)
{
    return realpath(path, NULL);
}

int open_to_read(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int copy_handle(int handle)
{
    return fcntl(handle, F_DUPFD_CLOEXEC, 0);
}

void close_handle(int handle)
{
    close(handle);
}

file_kind kind_of(int handle, uint64_t *size)
{
    struct stat status;
    if (fstat(handle, &status))
        return KIND_MISSING;
    *size = (uint64_t)status.st_size;
    return kind_in(&status);
}

/* Not the time of writing, which an older file keeps when it is moved or copied into place. */
uint64_t changed_at(int handle)
{
    struct stat status;
    if (fstat(handle, &status))
        return UINT64_MAX;
    return (uint64_t)status.st_ctim.tv_sec * 1000000000 + (uint64_t)status.st_ctim.tv_nsec;
}

int64_t read_at(int handle, uint64_t offset, void *bytes, size_t size)
{
    return pread(handle, bytes, size, (off_t)offset);
}

int64_t write_at(int handle, uint64_t offset, const void *bytes, size_t size)
{
    return pwrite(handle, bytes, size, (off_t)offset);
}

const char *temporary_folder(void)
{
    const char *folder = getenv(TEMPORARY_VARIABLE);
    return folder && *folder ? folder : "/tmp";
}

int create_nameless_file(void)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/wisp-XXXXXX", temporary_folder());
    int handle = mkstemp(path);
    if (handle < 0)
        return -1;
    unlink(path);
    fcntl(handle, F_SETFD, FD_CLOEXEC);
    signal(SIGXFSZ, SIG_IGN); /* So that a limit on its size is an error of writing. */
    return handle;
}

void allow_open_files(size_t count)
{
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files) && files.rlim_cur < count) {
        files.rlim_cur = WISPI_MIN(files.rlim_max, count);
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

FILE *stream_for(int handle)
{
    return fdopen(handle, "wb");
}

bool make_folder(const char *path)
{
    return !mkdir(path, 0777);
}

bool names_own_handle(const char *path)
{
    static const char *const starts[] = {"/dev/std", "/dev/fd/", "/proc/"};
    for (size_t i = 0; i < WISPI_COUNT(starts); i++)
        if (!strncmp(path, starts[i], strlen(starts[i])))
            return i < 2 || strstr(path, "/fd/");
    return false;
}

char *behind_links(const char *path)
{
    enum { max_links = 40 };
    char *place = copy_text(path), target[4096];
    for (int links = 0; links < max_links && !names_own_handle(place); links++) {
        ssize_t size = readlink(place, target, sizeof target);
        if (size <= 0)
            break;
        const char *slash = target[0] == '/' ? NULL : strrchr(place, '/');
        char *next =
            format_text("%.*s%.*s", slash ? (int)(slash + 1 - place) : 0, place, (int)size, target);
        free(place);
        place = next;
    }
    return place;
}

uint64_t written_at(int handle)
{
    struct stat status;
    if (fstat(handle, &status))
        return 0;
    return (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
}

void set_written_at(int handle, uint64_t ns)
{
    struct timespec written = {(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    futimens(handle, (struct timespec[]){written, written});
}

void set_variable(const char *name, const char *value)
{
    setenv(name, value, 1);
}

void favour_huge_pages(void *bytes, size_t size)
{
#ifdef MADV_HUGEPAGE
    size_t skew = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
    if (size >= 4 << 20)
        madvise((char *)bytes - skew, size + skew, MADV_HUGEPAGE);
#else
    (void)bytes;
    (void)size;
#endif
}

bool fill_with_secret(void *bytes, size_t size)
{
    return !getentropy(bytes, size);
}

void sleep_ms(int ms)
{
    poll(NULL, 0, ms);
}

void lower_priority(void)
{
#ifdef __APPLE__
    pthread_set_qos_class_self_np(QOS_CLASS_UTILITY, 0);
#else
    setpriority(PRIO_PROCESS, 0, 19);
#endif
}

size_t core_count(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (!sched_getaffinity(0, sizeof allowed, &allowed))
        return (size_t)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

int start_background_thread(pthread_t *thread, void *(*run)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* Of a trace that is truncated. Blocked, it would be fatal. */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void on_first_interrupt(void (*note)(int number))
{
    struct sigaction action = {.sa_handler = note, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);

    /* A closed terminal sends two hangups, its own and the shell's. nohup asks to outlive them. */
    action.sa_flags = SA_RESTART;
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

static void (*volatile last_task)(void);

static void clean_up_and_die(int number)
{
    last_task();
    signal(number, SIG_DFL);
    raise(number);
}

void before_being_ended(void (*clean_up)(void))
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    last_task = clean_up;
    for (size_t i = 0; i < WISPI_COUNT(fatal); i++)
        if (signal(fatal[i], clean_up_and_die) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static const char *volatile last_words;

static void say_last_words(int number)
{
    (void)number;
    while (write(STDERR_FILENO, last_words, strlen(last_words)) < 0 && errno == EINTR)
        continue;
    _exit(EXIT_BAD_INPUT);
}

void on_lost_mapping(const char *line)
{
    last_words = line;
    signal(SIGBUS, line ? say_last_words : SIG_DFL);
}

#endif
