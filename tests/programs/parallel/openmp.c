/* OpenMP programs whose work and critical path are known: openmp SCENE */
#include "burn.h"

#include <omp.h>
#include <string.h>
#include <unistd.h>

static void one_works(void)
{
#pragma omp parallel num_threads(2)
    for (int round = 0; round < 50; round++) {
        if (omp_get_thread_num() == 0)
            burn(2);
#pragma omp barrier
    }
}

/* The sleep shows if a worker's last barrier lasts until the next region. */
static void uneven(void)
{
    for (int round = 0; round < 2; round++) {
        burn(20);
#pragma omp parallel for num_threads(2) schedule(dynamic) /* uneven */
        for (int i = 0; i < 2; i++)
            burn(i ? 40 : 20);
        usleep(300000);
    }
}

/* The serial part takes 160 ms, and the regions 80. */
static void mostly_serial(void)
{
    for (int round = 0; round < 2; round++) {
        burn(80);
#pragma omp parallel num_threads(2)
        burn(40);
    }
}

/* A writer, three readers, and a writer that must wait for those. */
static void depend(int threads)
{
    int datum = 0;
#pragma omp parallel num_threads(threads)
#pragma omp single
    {
#pragma omp task depend(out : datum) /* first */
        burn(20);
        for (int i = 0; i < 3; i++) {
#pragma omp task depend(in : datum) /* reader */
            burn(20 + 10 * i);
        }
#pragma omp task depend(inout : datum) /* last */
        burn(20);
    }
    (void)datum;
}

static void divide(int depth)
{
    burn(5);
    if (!depth)
        return;
#pragma omp task
    divide(depth - 1);
#pragma omp task untied
    divide(depth - 1);
#pragma omp taskwait
    burn(5);
}

static void groups(void)
{
    int datum = 0;
#pragma omp taskgroup
    {
#pragma omp task
        {
#pragma omp task
            burn(20);
        }
    }
#pragma omp taskloop num_tasks(4) /* taskloop */
    for (int i = 0; i < 4; i++)
        burn(20);
#pragma omp task depend(out : datum)
    burn(20);
#pragma omp task if (0) depend(in : datum)
    burn(20);
    burn(20);
    (void)datum;
}

static void exclude(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
#pragma omp critical
        burn(50);
    }
}

static void doacross(void)
{
#pragma omp parallel for ordered(1) schedule(static, 1) num_threads(2)
    for (int i = 0; i < 20; i++) {
#pragma omp ordered depend(sink : i - 1)
        burn(5);
#pragma omp ordered depend(source)
    }
}

int main(int count, char **arguments)
{
    const char *scene = count > 1 ? arguments[1] : "";
    if (!strcmp(scene, "barrier")) {
        one_works();
    } else if (!strcmp(scene, "uneven")) {
        uneven();
    } else if (!strcmp(scene, "depend") || !strcmp(scene, "alone")) {
        depend(*scene == 'a' ? 1 : 2);
    } else if (!strcmp(scene, "serial")) {
        mostly_serial();
    } else if (!strcmp(scene, "critical")) {
        exclude();
    } else if (!strcmp(scene, "doacross")) {
        doacross();
    } else {
#pragma omp parallel num_threads(2)
#pragma omp single
        *scene == 'g' ? groups() : divide(3);
    }
#ifdef OFFLOADS
#pragma omp target
    burn(0);
#endif
    return 0;
}
