/* Numbers that are random enough to keep a sampler out of step with its program. */
#ifndef SAMPLING_RANDOM_H
#define SAMPLING_RANDOM_H

#include <stdint.h>

/* From 0 up to 1. The state may begin as anything. */
static inline double next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + 1442695040888963407u;
    return (double)(*state >> 32) / 0x1p32;
}

#endif
