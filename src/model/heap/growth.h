/* Tells live bytes that rise through a run from those that fill once and stay. */
#ifndef HEAP_GROWTH_H
#define HEAP_GROWTH_H

#include <stdbool.h>
#include <stdint.h>

enum { CHECKPOINTS = 32 };

/* Checkpoints lie amid equal stretches of the run. */
typedef struct growth_steps {
    uint64_t bytes[CHECKPOINTS]; /* The change of the live bytes up to each. */
    uint64_t kept[CHECKPOINTS];  /* The part of that in blocks which outlast the last. */
    int64_t longest_life;        /* Of the other blocks. */
} growth_steps;

void add_growth_steps(growth_steps *into, const growth_steps *more);

/* CHECKPOINTS if it is after the last. */
static inline uint64_t checkpoint_after(int64_t elapsed, int64_t duration)
{
    double place =
        (double)(elapsed > 0 ? elapsed : 0) * (double)CHECKPOINTS / (double)duration + 0.5;
    return place < (double)CHECKPOINTS ? (uint64_t)place : CHECKPOINTS;
}

typedef enum { IS_GIVEN_BACK, STAYS_LEVEL, MAY_GROW, GROWS } heap_trend;

/* For GROWS, it sets the rate in bytes a second. */
heap_trend judge_growth(const growth_steps *steps, int64_t duration, uint64_t *rate);

#endif
