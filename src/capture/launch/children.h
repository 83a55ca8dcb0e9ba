/* Runs a program, and waits for it and for the processes that it leaves behind.
 * children_posix.c and children_windows.c answer. */
#ifndef LAUNCH_CHILDREN_H
#define LAUNCH_CHILDREN_H

#include <stdbool.h>
#include <stdint.h>

typedef struct program_end {
    uint32_t status; /* As a shell gives it. */
    int signal;
    char cause[96]; /* Empty, unless it was killed or crashed: words that follow its name. */
} program_end;

/* On POSIX, this is told of the process before that becomes the program. It may be zeros. */
typedef struct exec_notice {
    void (*tell)(void *context, uint32_t pid);
    void *context;
} exec_notice;

/* Returns its process id. From here on, Ctrl-C and signals that are sent to us go to it. */
uint64_t start_program(const char *path, char **command, bool adopts_orphans, exec_notice notice);
program_end wait_for_program(const char *path);

/* From now on another thread reads SIGCHLD, and may trace the program. */
void leave_child_signals(void);
/* Returns the id of a child that is ours and not the program's, or zero. */
uint32_t own_helper(void);

/* Is something that the program started still running? `trace` is the handle of the recording. */
bool has_orphans(int trace);
bool was_told_to_stop(void);

#endif
