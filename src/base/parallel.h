/* Numbered jobs, shared among threads. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <stddef.h>

/* The cores that this process may use. */
size_t core_count(void);

/* Calls `run` once for each job, in rising order on each worker, and returns when all are done. */
void run_jobs(size_t workers, size_t jobs, void (*run)(void *context, size_t worker, size_t job),
              void *context);

#endif
