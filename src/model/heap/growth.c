#include "model/heap/growth.h"

#include "format/linkage.h"

/* The first quarter may be a start-up. */
enum { LAST = CHECKPOINTS - 1, SETTLED = CHECKPOINTS / 4, FEWEST_RISES = 3 };

static double slope_of(const double *floors)
{
    double middle = (SETTLED + LAST) / 2.0, products = 0, squares = 0;
    for (int i = SETTLED; i <= LAST; i++) {
        products += (i - middle) * floors[i];
        squares += (i - middle) * (i - middle);
    }
    return products / squares;
}

/* It goes by the floor: the bytes that are never given back again. That must rise several times, by
 * more than the noise, and lately. A doubling array rests twice as long after each rise. */
heap_trend judge_growth(const growth_steps *steps, int64_t duration, uint64_t *rate)
{
    double floors[CHECKPOINTS], noise = 0, largest_rise = 0;
    uint64_t live = 0;
    for (int i = 0; i <= LAST; i++) {
        floors[i] = (double)(live += steps->bytes[i]);
        noise = WISPI_MAX(noise, -(double)(int64_t)steps->bytes[i]);
    }
    for (int i = LAST; i--;)
        floors[i] = WISPI_MIN(floors[i], floors[i + 1]);
    int rises = 0, latest = 0, earlier = 0;
    for (int i = 1; i <= LAST && floors[i - 1] < floors[LAST] - noise; i++) {
        if (floors[i] <= floors[i - 1])
            continue;
        largest_rise = WISPI_MAX(largest_rise, floors[i] - floors[i - 1]);
        rises++;
        earlier = latest;
        latest = i;
    }
    double slope = slope_of(floors), rest = WISPI_MAX(CHECKPOINTS / 8.0, 2.0 * (latest - earlier));
    if (rises < FEWEST_RISES || floors[LAST] - floors[0] - largest_rise <= 2 * noise ||
        floors[LAST] - floors[SETTLED] <= 2 * noise || slope <= 0 ||
        LAST - latest > rest + noise / slope)
        return floors[LAST] > 0 ? STAYS_LEVEL : IS_GIVEN_BACK;
    *rate = (uint64_t)WISPI_MIN(slope * CHECKPOINTS * 1e9 / (double)duration + 0.5, 1e18);
    return GROWS;
}
