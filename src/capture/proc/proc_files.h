/* Reads what Linux tells of another process in /proc, and its memory. None of this stops it.
 * Only a build with CAN_UNWIND has the files of this folder. */
#ifndef PROC_PROC_FILES_H
#define PROC_PROC_FILES_H

#include "util/containers.h"

enum { THREAD_NAME_SIZE = 16, CALL_ARGUMENTS = 6 };

/* Opens a file under /proc to read. Returns -1 and sets errno if it cannot. */
int open_proc(const char *format, ...) WISPI_PRINTF(1);
/* Reads the start of such a file, and terminates it. Returns its size, or -1. */
int64_t read_proc(char *bytes, size_t room, const char *format, ...) WISPI_PRINTF(3);
/* Reads a link under /proc. Returns false if it cannot. */
bool read_proc_link(char *bytes, size_t room, const char *format, ...) WISPI_PRINTF(3);

typedef struct thread_status {
    char name[THREAD_NAME_SIZE];
    char state;
    uint32_t pid, parent_pid, tracer, user;
    uint32_t own_pid, own_tid;                   /* As its own PID namespace numbers them. */
    uint32_t filters;                            /* Of seccomp. Strict mode counts as one. */
    uint32_t waits;                              /* How often it has left its core by itself. */
    uint64_t resident, most_resident, anonymous; /* Its process's memory, in bytes. */
    bool has_shadow_stack;
    bool has_signal; /* One is pending that it neither blocks nor ignores. */
    bool has_memory; /* One that is ending has none. */
} thread_status;

bool read_status(uint32_t tid, thread_status *status);

/* These add uint32_t items. */
void list_threads(uint32_t pid, wispi_array *tids);
/* Adds the children of those in the array, and theirs, each after its parent. We are left out. */
void add_descendants(wispi_array *pids);

/* Returns the CPU time of a process and of the children that it has waited for, or zero. */
uint64_t cpu_ns_with_children(uint32_t pid);

/* Returns how many bytes could be read. */
size_t read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size);
bool write_memory(uint32_t tid, uint64_t address, const void *bytes, size_t size);
/* Returns a handle of our own for one of a process's, or -1. */
int borrow_handle(uint32_t pid, int handle);

/* A thread's files that are read again and again. Set the ids, and zero the rest. */
typedef struct thread_files {
    uint32_t pid, tid;
    int call, times, schedule, state; /* Handles plus one. */
} thread_files;

void close_thread_files(thread_files *files);

typedef struct system_call {
    int64_t number; /* Negative if the thread is in none, as during a page fault. */
    uint64_t arguments[CALL_ARGUMENTS];
    uint64_t sp, pc;
} system_call;

typedef enum { SEEN_RUNNING, SEEN_BLOCKED, SEEN_GONE, SEEN_FORBIDDEN } sighting;

/* A thread that only waits for a core counts as running. `call` is set if it is blocked. */
sighting look_at_thread(thread_files *files, system_call *call);

bool is_still_in(thread_files *files, const system_call *call);

/* The kernel brings these up to date when the thread leaves its core, and on its own tick. */
typedef struct thread_times {
    uint64_t run_ns, queued_ns;
    uint64_t turns; /* How often it has been put on a core. */
} thread_times;

bool read_times(thread_files *files, thread_times *times);
/* By its core's own clock: when it left that core, or took it. Zero if the kernel does not tell. */
uint64_t read_last_run(thread_files *files);
/* Returns SIZE_MAX if it is gone. */
size_t read_last_core(thread_files *files);

#endif
