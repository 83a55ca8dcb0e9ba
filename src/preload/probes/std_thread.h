/* Every std::thread starts in one routine of libstdc++, which would give them all one name. */
#ifndef PROBES_STD_THREAD_H
#define PROBES_STD_THREAD_H

#include <stdint.h>

/* Returns the function that a new thread is best named after. */
uintptr_t function_of_thread(uintptr_t routine, const void *argument);

#endif
