/* Random sizes that are the same in every run. */
#ifndef SIZES_H
#define SIZES_H

#include <stddef.h>
#include <stdint.h>

enum { BLOCKS = 10000, THREADS = 10, LARGEST = 1024 };

static inline size_t random_size(uint32_t *state)
{
    *state = *state * 1664525u + 1013904223u;
    return 1 + (*state >> 16) % LARGEST;
}

#endif
