/* Gets the hooks of -finstrument-functions into a program. Only Linux lets a program be linked
 * without them, so elsewhere it has to bring its own. */
#ifndef LAUNCH_PRELOAD_H
#define LAUNCH_PRELOAD_H

#include <stdbool.h>
#include <stdint.h>

/* Has every process that we start load the hooks, unless this program could not. */
void preload_hooks(const char *program, bool may_outlive_us, uint32_t probes);

/* What keeps that library out of a program, in words that follow its name, or NULL. */
const char *preload_obstacle(const char *program);

/* Why no hook or span may have run, and what to do, in words that follow the program's name. */
const char *explain_hooks(const char *program, bool was_preloaded);

bool is_static_program(const char *program);
/* Returns the path of one of Wisp's libraries, to be freed, or warns and returns NULL. */
char *find_library(const char *name, const char *what_needs_it);

#endif
