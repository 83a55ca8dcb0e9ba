/* Runs a program, and waits for it and for the processes that it leaves behind. */
#ifndef CAPTURE_CHILDREN_H
#define CAPTURE_CHILDREN_H

#include <stdbool.h>
#include <sys/types.h>

/* From here on, signals that are sent to us go to it. */
pid_t start_program(const char *path, char **command, bool adopts_orphans);
/* Returns the status that waitpid gives. */
int wait_for_program(const char *path);
/* Until they have all ended, or a signal says to stop. */
void wait_for_orphans(bool quietly);

#endif
