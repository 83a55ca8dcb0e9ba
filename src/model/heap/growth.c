#include "model/heap/growth.h"

#include "format/linkage.h"

/* The first quarter may be a start-up. */
enum { LAST = CHECKPOINTS - 1, SETTLED = CHECKPOINTS / 4, FEWEST_RISES = 3 };

void add_growth_steps(growth_steps *into, const growth_steps *more)
{
    for (int i = 0; i <= LAST; i++) {
        into->bytes[i] += more->bytes[i];
        into->kept[i] += more->kept[i];
    }
    into->longest_life = WISPI_MAX(into->longest_life, more->longest_life);
}

static double slope_of(const double *floors, int last)
{
    double middle = (SETTLED + last) / 2.0, products = 0, squares = 0;
    for (int i = SETTLED; i <= last; i++) {
        products += (i - middle) * floors[i];
        squares += (i - middle) * (i - middle);
    }
    return products / squares;
}

/* A floor is the bytes that are never given back again. It must rise several times, by more than
 * the noise, and lately. A doubling array rests twice as long after each rise. */
static heap_trend judge_floors(const double *floors, int last, double noise, double *slope)
{
    double largest_rise = 0, gain = floors[last] - floors[SETTLED];
    int rises = 0, latest = 0, earlier = 0;
    for (int i = 1; i <= last && floors[i - 1] < floors[last] - noise; i++) {
        if (floors[i] <= floors[i - 1])
            continue;
        largest_rise = WISPI_MAX(largest_rise, floors[i] - floors[i - 1]);
        rises++;
        earlier = latest;
        latest = i;
    }
    double rest = WISPI_MAX(last + 1, 8 * 2 * (latest - earlier)) / 8.0;
    *slope = slope_of(floors, last);
    if (gain <= 2 * noise || *slope <= 0)
        return floors[last] > 0 ? STAYS_LEVEL : IS_GIVEN_BACK;
    if (rises >= FEWEST_RISES && floors[last] - floors[0] - largest_rise > 2 * noise &&
        last - latest <= rest + noise / *slope)
        return GROWS;
    return (2 * latest > last || last - latest <= rest) && gain > floors[last] / 8 ? MAY_GROW
                                                                                   : STAYS_LEVEL;
}

static heap_trend judge_live_bytes(const growth_steps *steps, double *slope)
{
    double floors[CHECKPOINTS], noise = 0;
    uint64_t live = 0;
    for (int i = 0; i <= LAST; i++) {
        floors[i] = (double)(live += steps->bytes[i]);
        noise = WISPI_MAX(noise, -(double)(int64_t)steps->bytes[i]);
    }
    for (int i = LAST; i--;)
        floors[i] = WISPI_MIN(floors[i], floors[i + 1]);
    return judge_floors(floors, LAST, noise, slope);
}

/* Churn can drown a leak. But blocks that are older than any that was freed have no noise. */
static heap_trend judge_old_blocks(const growth_steps *steps, int64_t duration, double *slope)
{
    double floors[CHECKPOINTS];
    uint64_t kept = 0;
    int last = LAST - 1 - (int)checkpoint_after(steps->longest_life, duration);
    for (int i = 0; i <= LAST; i++)
        floors[i] = (double)(kept += steps->kept[i]);
    return 2 * last > LAST ? judge_floors(floors, last, 0, slope) : IS_GIVEN_BACK;
}

heap_trend judge_growth(const growth_steps *steps, int64_t duration, uint64_t *rate)
{
    double slope;
    heap_trend trend = judge_live_bytes(steps, &slope);
    if (trend != GROWS && judge_old_blocks(steps, duration, &slope) != GROWS)
        return trend;
    *rate = (uint64_t)WISPI_MIN(slope * (double)CHECKPOINTS * 1e9 / (double)duration + 0.5, 1e18);
    return GROWS;
}
