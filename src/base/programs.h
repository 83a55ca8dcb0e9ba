/* Finds other programs, and talks to one. No shell takes part. */
#ifndef BASE_PROGRAMS_H
#define BASE_PROGRAMS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The file that would run, to be freed, or NULL. On Windows `.exe` may be left out. */
char *runnable_at(const char *path);
/* The same, in the folders of PATH. */
char *runnable_on_path(const char *name);
/* Is it set-uid or set-gid, to someone else? */
bool is_privileged(const char *path);

/* Asks the desktop to show a page, and does not wait. False if there is none. */
bool open_in_browser(const char *address);

/* A program whose stdin and stdout are ours. Ctrl-C does not reach it, and its stderr is dropped.
 */
typedef struct coprocess {
    FILE *to, *from;
    intptr_t process;
    int spare; /* Its end of `to`, kept so that writing raises no signal once it has died. */
} coprocess;

/* The command starts with a path. False, with errno, if it cannot be run. */
bool start_coprocess(coprocess *other, char *const *command);
/* Waits for it to end, and tells whether its exit status was zero. */
bool has_succeeded(coprocess *other);
void stop_coprocess(coprocess *other);

#endif
