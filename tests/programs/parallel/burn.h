/* Work of a known length: it goes by the thread's CPU clock, so a busy machine does not change it.
 */
#ifndef BURN_H
#define BURN_H

#include <time.h>

static inline double used_ms(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

static inline void burn(double ms)
{
    for (double end = used_ms() + ms; used_ms() < end;)
        for (int i = 0; i < 1000; i++)
            __asm__ volatile("");
}

#endif
