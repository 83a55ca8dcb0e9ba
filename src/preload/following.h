/* Carries the recording into each program that this one starts, whatever a launcher has done to
 * the environment, the user or the trace's path. */
#ifndef PRELOAD_FOLLOWING_H
#define PRELOAD_FOLLOWING_H

#include <stdbool.h>

typedef struct launch {
    const char *file;
    char *const *environment;
    bool searches; /* The file is looked for in PATH. */
    bool replaces; /* It is an exec, so it returns only on failure. */
    /* Makes the real call. */
    int (*start)(const struct launch *request, char *const *environment);
    void *arguments;
    const char *folder; /* Where a relative path will lead from, or NULL for here. */
} launch;

/* It calls no malloc, and takes stack only for an environment that has to change. */
int follow_launch(const launch *request);
/* As execve, or execvpe if it searches. */
int follow_exec(const char *file, bool searches, char *const *words, char *const *environment);

/* Only the library with the probes has these. The second stands in for `system`. */
__attribute__((weak, visibility("hidden"))) void probe_launch(bool replaces);
__attribute__((weak, visibility("hidden"))) int probe_system(const char *command);

#endif
