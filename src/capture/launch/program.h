/* The program that `wisp record` is asked to run. */
#ifndef LAUNCH_PROGRAM_H
#define LAUNCH_PROGRAM_H

#include <stdbool.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Its path, to be freed. If it cannot be run, says why and exits as a shell would. */
char *find_program(const char *name);

/* Why it may have recorded nothing, and what to do, in words that follow its name. */
const char *explain_silence(const char *program, bool was_preloaded);

#endif
