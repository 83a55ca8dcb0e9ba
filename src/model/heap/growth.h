/* Tells live bytes that rise through a run from those that fill once and stay. */
#ifndef HEAP_GROWTH_H
#define HEAP_GROWTH_H

#include <stdbool.h>
#include <stdint.h>

enum { CHECKPOINTS = 32 };

/* The change of the live bytes up to each checkpoint. Those lie amid equal stretches of the run. */
typedef struct growth_steps {
    uint64_t bytes[CHECKPOINTS];
} growth_steps;

/* CHECKPOINTS if it is after the last. */
static inline uint64_t checkpoint_after(int64_t elapsed, int64_t duration)
{
    double place = (double)(elapsed > 0 ? elapsed : 0) * CHECKPOINTS / (double)duration + 0.5;
    return place < CHECKPOINTS ? (uint64_t)place : CHECKPOINTS;
}

typedef enum { IS_GIVEN_BACK, STAYS_LEVEL, GROWS } heap_trend;

/* For GROWS, it sets the rate in bytes a second. */
heap_trend judge_growth(const growth_steps *steps, int64_t duration, uint64_t *rate);

#endif
