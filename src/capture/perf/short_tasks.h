/* The kernel starts each thread with a whole period to run, so one that is shorter would never be
 * sampled. While a program has many such threads or processes, new ones get a shorter period. */
#ifndef PERF_SHORT_TASKS_H
#define PERF_SHORT_TASKS_H

#include <stdint.h>

/* Zero it. These sums fade with time. */
typedef struct short_tasks {
    double count, short_ns, all_ns;
    uint64_t random;
} short_tasks;

void note_ended_task(short_tasks *recent, uint64_t cpu_ns, uint64_t usual_period_ns);
void fade_short_tasks(short_tasks *recent);
/* Returns the period for the tasks that start now. */
uint64_t period_for_new_tasks(short_tasks *recent, uint64_t usual_period_ns);

#endif
