/* Empty tasks, which each thread makes for itself: openmp_tasks COUNT THREADS */
#include <stdlib.h>

int main(int count, char **arguments)
{
    long tasks = count > 2 ? atol(arguments[1]) : 0;
    int threads = count > 2 ? atoi(arguments[2]) : 1;
#pragma omp parallel num_threads(threads)
    for (long i = 0; i < tasks / threads; i++) {
#pragma omp task
        __asm__ volatile("");
    }
    return 0;
}
