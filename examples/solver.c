/* Solves the integral equation u(x) = 1 + the integral of cos(x - t) u(t) from 0 to x, by
 * iteration. It uses OpenMP, knows nothing of Wisp, and scales badly for two reasons. */
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { POINTS = 2000, SWEEPS = 14, CHECKED_EVERY = 5 };

static double now[POINTS], next[POINTS];

static double integrate(int end)
{
    double sum = 0;
    for (int t = 0; t < end; t++)
        sum += cos((double)(end - t) / POINTS) * now[t];
    return 1 + sum / POINTS;
}

static void sweep(void)
{
#pragma omp parallel for schedule(static)
    for (int x = 0; x < POINTS; x++)
        next[x] = integrate(x);
    memcpy(now, next, sizeof now);
}

static double residual(void)
{
    double worst = 0;
    for (int x = 0; x < POINTS; x += CHECKED_EVERY)
        worst = fmax(worst, fabs(now[x] - integrate(x)));
    return worst;
}

int main(void)
{
    double left = 1;
    for (int i = 0; i < SWEEPS; i++) {
        sweep();
        left = residual();
    }
    printf("u(1) = %.4f, with a residual of %.1g\n", now[POINTS - 1], left);
    return left > 1e-6;
}
