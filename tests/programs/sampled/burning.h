/* Clocks, and a way to use a known amount of CPU time. */
#ifndef SAMPLED_BURNING_H
#define SAMPLED_BURNING_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), abort()))

static inline long us_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A macro, so that the time is its user's own. */
#define BURN(us)                                                                                   \
    for (long end = us_on(CLOCK_THREAD_CPUTIME_ID) + (us), left;                                   \
         (left = end - us_on(CLOCK_THREAD_CPUTIME_ID)) > 0;)                                       \
        for (volatile long turn = 0; turn < 3000 + 50 * left; turn++)

#endif
