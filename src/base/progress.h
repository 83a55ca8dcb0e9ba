/* A progress line on stderr, if that is a terminal and the work turns out to be long.
 * Threads that work for a quiet status leave it alone. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include <stdint.h>

void progress_begin(const char *activity, uint64_t total);
/* From any thread. */
void progress_add(uint64_t amount);
void progress_end(void);

#endif
