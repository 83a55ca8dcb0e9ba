/* Empty tasks, which each thread makes for itself: openmp_tasks COUNT THREADS */
#include <stdlib.h>

int main(int count, char **arguments)
{
    long tasks = count > 2 ? strtol(arguments[1], NULL, 10) : 0;
    int threads = count > 2 ? (int)strtol(arguments[2], NULL, 10) : 1;
#pragma omp parallel num_threads(threads)
    for (long i = 0; i < tasks / threads; i++) {
#pragma omp task
        __asm__ volatile("");
    }
    return 0;
}
