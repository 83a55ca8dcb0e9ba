/* What the recorder asks of a system. Nothing here calls malloc unless it says so.
 * Functions that return an int give 0 or an errno value. Only the clocks keep errno; the rest are
 * called with signals masked, which does. */
#ifndef WISPI_OS_H
#define WISPI_OS_H

#include "format/layout.h"
#include "format/text.h"
#include "os/system.h"

#include <errno.h>

#ifdef WISPI_WINDOWS
#define WISPI_SEPARATORS "/\\"
#define WISPI_HOME_SETTING "USERPROFILE"
#ifndef ESTALE
#define ESTALE 10070 /* As in Windows' sockets. */
#endif
#else
#define WISPI_SEPARATORS "/"
#define WISPI_HOME_SETTING "HOME"
#endif

enum { WISPI_MAX_PATH = 4096, WISPI_NO_FILE = -1 };

/* ---- Clocks ---- */

/* WISPI_CLOCK_MONOTONIC, unless wispi_cpu_ticks runs evenly and alike on all cores. */
WISPI_INTERNAL uint32_t wispi_os_best_clock(void);
WISPI_INTERNAL uint64_t wispi_os_monotonic_ns(void);
WISPI_INTERNAL uint64_t wispi_os_wall_ns(void);

/* ---- Memory ---- */

/* Zeroed bytes, or NULL. */
WISPI_INTERNAL void *wispi_os_allocate(size_t size);
/* Also for a mapped part of a file. */
WISPI_INTERNAL void wispi_os_free(void *bytes, size_t size);

/* Needs no signal mask. */
WISPI_INTERNAL bool wispi_os_is_readable(uintptr_t address);

/* Has allocated memory zeroed in every forked child. False if the system cannot. */
WISPI_INTERNAL bool wispi_os_wipe_on_fork(void *bytes, size_t size);
WISPI_INTERNAL void wispi_os_after_fork(void (*in_child)(void));

/* ---- A mapped file that is truncated, which only POSIX allows ---- */

#ifdef WISPI_POSIX
/* Runs in a signal handler, and returns true if the thread may go on. */
typedef bool wispi_fault_judge(uintptr_t address);

/* Handles SIGBUS, in front of whatever the program has asked for. */
WISPI_INTERNAL void wispi_os_catch_faults(wispi_fault_judge *is_ours);
/* Undoes that. False if there was nothing to undo. */
WISPI_INTERNAL bool wispi_os_release_faults(void);
/* Puts private zeros in the place of the pages that have these bytes. */
WISPI_INTERNAL bool wispi_os_blank(void *bytes, size_t size);
#else
#define wispi_os_blank(bytes, size) false
#endif

/* ---- Threads ---- */

/* With signals masked, the thread is not cancelled and gets no signal but a fault. */
typedef struct wispi_signal_mask {
    uint64_t signals[16];
    int cancel_state;
    int host_errno;
    uint32_t host_error; /* GetLastError. */
} wispi_signal_mask;

WISPI_INTERNAL void wispi_os_raise_signal_mask(wispi_signal_mask *signal_mask);
WISPI_INTERNAL void wispi_os_lower_signal_mask(const wispi_signal_mask *signal_mask);

typedef struct wispi_stack_range {
    uintptr_t start, size;
} wispi_stack_range;

/* The thread's stack for signal handlers, whose size is zero if there is none. Needs no signal
 * mask. */
WISPI_INTERNAL wispi_stack_range wispi_os_signal_stack(void);

/* Lets the holder of a lock run, after `attempts` failed tries to take it. */
WISPI_INTERNAL void wispi_os_wait(uint32_t attempts);

/* The same, but false if the holder is dead: Windows ends the other threads of an exiting process,
 * wherever they are, before it runs the destructors of DLLs. */
#ifdef WISPI_WINDOWS
WISPI_INTERNAL bool wispi_os_await_holder(uint32_t attempts);
#else
#define wispi_os_await_holder(attempts) (wispi_os_wait(attempts), true)
#endif

/* For a word that processes share. False if the time ran out; it may also return early. */
WISPI_INTERNAL bool wispi_os_await_change(const uint32_t *word, uint32_t value, uint32_t ms);
WISPI_INTERNAL void wispi_os_wake_all(const uint32_t *word);

WISPI_INTERNAL uint64_t wispi_os_thread_id(void);
WISPI_INTERNAL void wispi_os_thread_name(wispi_builder *name);
#ifdef __linux__
WISPI_INTERNAL void wispi_os_name_of_thread(uint64_t id, wispi_builder *name);
#endif

/* `on_exit` runs on each watched thread, after the program's own thread-exit handlers.
 * NULL ends all watching. */
WISPI_INTERNAL void wispi_os_on_thread_exit(void (*on_exit_of_thread)(void));
WISPI_INTERNAL void wispi_os_watch_thread(void);

/* Of this process. False where the system cannot tell. */
#if defined(__linux__) || defined(WISPI_WINDOWS)
WISPI_INTERNAL bool wispi_os_thread_is_gone(uint64_t thread_id);
#else
#define wispi_os_thread_is_gone(thread_id) false
#endif

/* ---- The process ---- */

WISPI_INTERNAL uint64_t wispi_os_process_id(void);
WISPI_INTERNAL uint64_t wispi_os_parent_id(void);
WISPI_INTERNAL bool wispi_os_is_running(uint64_t process_id);
/* Differs between processes that had the same id, and after exec. */
WISPI_INTERNAL uint64_t wispi_os_process_identity(void);
WISPI_INTERNAL void wispi_os_host_name(wispi_builder *name);
/* Each argument ends with a zero byte. */
WISPI_INTERNAL void wispi_os_command_line(wispi_builder *arguments);
/* NULL if the variable is unset or empty, or the program is privileged. */
WISPI_INTERNAL const char *wispi_os_setting(const char *name);
WISPI_INTERNAL void wispi_os_warn(const char *line, size_t size);
WISPI_INTERNAL const char *wispi_os_error_text(int error);

/* Called from a destructor of code that is never unloaded: runs `finish` as late as it can. */
WISPI_INTERNAL void wispi_os_run_last(void (*finish)(void));

/* ---- Loaded code ---- */

/* Its pointers last while it is loaded. */
typedef struct wispi_module {
    uintptr_t bias;       /* Its addresses in memory, less those in its file. */
    uintptr_t start, end; /* Of its first segment. */
    const char *name;
    wispi_string build_id;
    bool is_program;
} wispi_module;

/* Needs no signal mask. It may take the loader's lock, so never call it with ours. */
WISPI_INTERNAL bool wispi_os_find_module(uintptr_t address, wispi_module *module);
WISPI_INTERNAL void wispi_os_module_path(const wispi_module *module, wispi_builder *path);

/* Has `on_unloading` called with 0 now, and then with 1 and -1 for each library that is unloaded.
 * NULL ends that. Only Windows tells; elsewhere the preloaded library does. It may take the
 * loader's lock. */
#ifdef WISPI_WINDOWS
WISPI_INTERNAL void wispi_os_watch_unloading(void (*on_unloading)(int step));
#else
#define wispi_os_watch_unloading(on_unloading) ((void)0)
#endif

/* ---- Other copies of the recorder in this process ---- */

/* Every version of the recorder reads this, so its layout is fixed. */
typedef struct wispi_copy {
    const struct wispi_host *chosen; /* The one that records for it, once it has looked. */
    const struct wispi_host *own;
    uintptr_t preloaded;
} wispi_copy;

#define wispi_this_copy wispi_this_copy_1
#ifdef WISPI_WINDOWS
extern wispi_copy wispi_this_copy;
#else
extern __attribute__((visibility("hidden"))) wispi_copy wispi_this_copy;
#endif

/* Visits each loaded copy, the main program's first. */
WISPI_INTERNAL void wispi_os_each_copy(void (*visit)(const wispi_copy *copy, bool in_main_program,
                                                     void *context),
                                       void *context);

/* Keeps the library at an address loaded until it is let go. The loader may call malloc. */
WISPI_INTERNAL void *wispi_os_hold_library(const void *address);
WISPI_INTERNAL void wispi_os_release_library(void *library);

/* ---- Files ---- */

typedef enum { WISPI_PATH_FREE, WISPI_PATH_FILE, WISPI_PATH_OTHER } wispi_path_kind;

WISPI_INTERNAL wispi_path_kind wispi_os_path_kind(const char *path);
/* Adds what makes `path` independent of the working directory. */
WISPI_INTERNAL int wispi_os_absolute_prefix(const char *path, wispi_builder *prefix);
WISPI_INTERNAL int wispi_os_rename(const char *from, const char *to);
WISPI_INTERNAL void wispi_os_remove(const char *path);

/* For reading and writing. The file is closed on exec, and numbered out of the program's way. */
WISPI_INTERNAL int wispi_os_open(const char *path, bool create, int *file);
WISPI_INTERNAL void wispi_os_close(int file);
WISPI_INTERNAL bool wispi_os_is_at(int file, const char *path);
#ifdef WISPI_POSIX
WISPI_INTERNAL bool wispi_os_is_deleted(int file);
/* For a file that came through exec. */
WISPI_INTERNAL void wispi_os_close_on_exec(int file);
#else
#define wispi_os_is_deleted(file) false
#define wispi_os_close_on_exec(file) ((void)0)
#endif

typedef struct wispi_disk_space {
    uint64_t total, available;
} wispi_disk_space;

/* Of an open file that is at this path. The total is zero if the system cannot tell. */
WISPI_INTERNAL wispi_disk_space wispi_os_disk_space(int file, const char *path);

/* False if another process has the lock. It lasts while the file is open or mapped, also in
 * forked children. */
WISPI_INTERNAL bool wispi_os_try_lock(int file);
WISPI_INTERNAL void wispi_os_unlock(int file);

/* A mark that lasts as the lock does, but that many may set. It is seen from other openings. */
WISPI_INTERNAL void wispi_os_mark_in_use(int file, bool in_use);
WISPI_INTERNAL bool wispi_os_is_in_use(int file);

/* Returns how many bytes there were. A failure sets `error`, and the end of the file does not. */
WISPI_INTERNAL size_t wispi_os_read_checked(int file, uint64_t offset, void *bytes, size_t size,
                                            int *error);
/* Writes all the bytes. Past the process's limit on file size it fails, and raises no signal. */
WISPI_INTERNAL int wispi_os_write(int file, uint64_t offset, const void *bytes, size_t size);
/* Maps bytes that have been written, at any offset, for sharing. NULL on failure. */
WISPI_INTERNAL void *wispi_os_map(int file, uint64_t offset, size_t size);

WISPI_INLINE size_t wispi_os_read(int file, uint64_t offset, void *bytes, size_t size)
{
    int ignored = 0;
    return wispi_os_read_checked(file, offset, bytes, size, &ignored);
}

#endif
