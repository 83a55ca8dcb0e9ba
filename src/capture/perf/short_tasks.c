#include "capture/perf/short_tasks.h"

#include "capture/sampling/random.h"
#include "format/linkage.h"

static const double fewest_tasks = 4, samples_each = 4, shortest_period_ns = 40000;

void note_ended_task(short_tasks *recent, uint64_t cpu_ns, uint64_t usual_period_ns)
{
    if (cpu_ns >= 2 * usual_period_ns)
        return;
    recent->count++;
    recent->short_ns += (double)cpu_ns;
}

void fade_short_tasks(short_tasks *recent)
{
    recent->count *= 0.75;
    recent->short_ns *= 0.75;
    recent->all_ns *= 0.75;
}

/* A long task that starts now keeps the short period and its cost, so that must be worth it. The
 * period varies, or else like tasks would all be sampled at the same points. */
uint64_t period_for_new_tasks(short_tasks *recent, uint64_t usual_period_ns)
{
    double usual = (double)usual_period_ns, share = recent->short_ns / WISPI_MAX(recent->all_ns, 1);
    if (recent->count < fewest_tasks || share < 0.03)
        return usual_period_ns;
    double least = WISPI_MAX(usual / (share > 0.25 ? 16 : 4), shortest_period_ns);
    double period = WISPI_MAX(recent->short_ns / recent->count / samples_each, least);
    period *= 0.7 + 0.6 * next_random(&recent->random);
    return (uint64_t)WISPI_MIN(period, usual);
}
