/* Programs in which one part can really be made faster: changes SHAPE NAME PERCENT
 * The span with that name then takes so much of its time. */
#include "burn.h"
#include "wisp.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_COZ
#include <coz.h>
#else
#define COZ_PROGRESS (void)0
#endif

enum { STAGES = 3, QUEUE_SIZE = 4, WIDTH = 4 };

static const char *changed;
static double factor;
static int rounds = 40;

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t moved = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t gate;

/* The loop is on the macro's line, for a profiler that goes by lines. */
#define WORK(name, ms)                                                                             \
    do {                                                                                           \
        WISP_SCOPE(name);                                                                          \
        for (double end = used_ms() + (ms) * (strcmp(name, changed) ? 1 : factor);                 \
             used_ms() < end;)                                                                     \
            for (volatile int spin = 0; spin < 10000; spin++)                                      \
                continue;                                                                          \
    } while (0)

static void *run_stage(void *number)
{
    static int done[STAGES];
    long stage = (long)number;
    for (int item = 0; item < rounds; item++) {
        pthread_mutex_lock(&guard);
        while ((stage && done[stage - 1] == item) ||
               (stage + 1 < STAGES && item - done[stage + 1] == QUEUE_SIZE))
            pthread_cond_wait(&moved, &guard);
        pthread_mutex_unlock(&guard);
        if (stage == 0)
            WORK("read", 3);
        else if (stage == 1)
            WORK("parse", 5);
        else
            WORK("write", 0.2);
        pthread_mutex_lock(&guard);
        done[stage]++;
        pthread_cond_broadcast(&moved);
        pthread_mutex_unlock(&guard);
        if (stage + 1 == STAGES)
            COZ_PROGRESS;
    }
    return NULL;
}

static void *run_rounds(void *number)
{
    for (int round = 0; round < rounds; round++) {
        if (number)
            WORK("interior", 5);
        else
            WORK("edge", 3.5);
        pthread_barrier_wait(&gate);
        COZ_PROGRESS;
    }
    return NULL;
}

static void *contend(void *unused)
{
    for (int round = 0; round < rounds; round++) {
        WORK("prepare", 1.5);
        pthread_mutex_lock(&guard);
        WORK("update", 2.5);
        pthread_mutex_unlock(&guard);
        COZ_PROGRESS;
    }
    return unused;
}

/* Each layer has one task, and then several that need it. The next layer needs all of those. */
static void run_task(int task)
{
    int place = task % (WIDTH + 1);
    WISP_SCOPEF("%s", place ? "leaf task" : "root task");
    for (int need = place ? task - place : task - WIDTH;
         need >= 0 && need < (place ? task - place + 1 : task); need++)
        WISP_READ("result", need);
    if (place)
        WORK("leaf", place);
    else
        WORK("root", 4);
    WISP_WRITE("result", task);
}

static void *run_graph(void *unused)
{
    static int taken, finished;
    pthread_mutex_lock(&guard);
    while (taken < rounds / 2 * (WIDTH + 1)) {
        int place = taken % (WIDTH + 1), task = taken;
        if (finished < (place ? taken - place + 1 : taken)) {
            pthread_cond_wait(&moved, &guard);
            continue;
        }
        taken++;
        pthread_mutex_unlock(&guard);
        run_task(task);
        COZ_PROGRESS;
        pthread_mutex_lock(&guard);
        finished++;
        pthread_cond_broadcast(&moved);
    }
    pthread_mutex_unlock(&guard);
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t threads[STAGES];
    if (count < 4)
        return 2;
    char shape = *arguments[1];
    int size = shape == 'p' ? STAGES : 2;
    changed = arguments[2];
    factor = atof(arguments[3]) / 100;
    rounds = count > 4 ? atoi(arguments[4]) : rounds;
    pthread_barrier_init(&gate, NULL, 2);
    for (long i = 0; i < size; i++)
        pthread_create(threads + i, NULL,
                       shape == 'p'   ? run_stage
                       : shape == 'b' ? run_rounds
                       : shape == 'l' ? contend
                                      : run_graph,
                       (void *)i);
    for (int i = 0; i < size; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
