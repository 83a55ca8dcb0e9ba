/* Plays the scene that its argument names. */
#include "wisp.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { HANDED = 20000, PLAYERS = 4 };

static void *volatile kept;

static APART void leak(size_t size)
{
    kept = malloc(size);
}

/* ---- A block is freed by another thread, which gets its address back at once ---- */

static _Atomic(void *) shared;

static void *swap_blocks(void *unused)
{
    for (int i = 0; i < HANDED; i++) {
        free(atomic_exchange(&shared, malloc(40)));
        if (i % 64 == 0)
            sched_yield();
    }
    return unused;
}

static void handover(void)
{
    pthread_t threads[PLAYERS];
    for (int i = 0; i < PLAYERS; i++)
        if (pthread_create(threads + i, NULL, swap_blocks, NULL))
            abort();
    for (int i = 0; i < PLAYERS; i++)
        pthread_join(threads[i], NULL);
}

/* ---- Stacks ---- */

static APART int compare(const void *a, const void *b)
{
    leak(33);
    return *(const int *)a - *(const int *)b;
}

static APART void sort(void)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    kept = NULL;
}

static void *only_allocates(void *size)
{
    return malloc((size_t)size);
}

static void tail_call(void)
{
    pthread_t thread;
    if (!pthread_create(&thread, NULL, only_allocates, (void *)44))
        pthread_join(thread, NULL);
}

/* ---- Spans, fibers and pools ---- */

static void spans(void)
{
    leak(1);
    WISP_BEGIN("load");
    WISP_ARG_INT("level", 3);
    leak(20);
    WISP_BEGIN("parse");
    leak(300);
    WISP_END();
    WISP_FIBER_SWITCH(7);
    WISP_FIBER_NAME(7, "helper");
    WISP_BEGIN("on a fiber");
    leak(4000);
    leak(5);
    WISP_FIBER_SWITCH(0);
    free(kept);
    leak(20);
    WISP_FIBER_SWITCH(7);
    leak(4000);
    WISP_END();
    WISP_FIBER_SWITCH(0);
    WISP_END();
}

static APART void pools(void)
{
    char *arena = malloc(4096);
    WISP_ALLOC("arena", arena, 100);
    WISP_ALLOC("arena", arena + 100, 200);
    WISP_ALLOC("nodes", arena + 100, 16);
    WISP_FREE("arena", arena + 100);
    WISP_FREE("arena", arena + 1);
    free(arena);
}

/* ---- Processes ---- */

static void family(const char *program)
{
    leak(1000);
    void *inherited = kept;
    if (!fork()) {
        free(inherited);
        leak(200);
        exit(0);
    }
    wait(NULL);
    if (!fork()) {
        leak(50000);
        execl(program, program, "sort", (char *)NULL);
        abort();
    }
    wait(NULL);
}

int main(int count, char **arguments)
{
    const char *scene = count > 1 ? arguments[1] : "";
    if (!strcmp(scene, "handover"))
        handover();
    if (!strcmp(scene, "sort"))
        sort();
    if (!strcmp(scene, "tail_call"))
        tail_call();
    if (!strcmp(scene, "spans"))
        spans();
    if (!strcmp(scene, "pools"))
        pools();
    if (!strcmp(scene, "family"))
        family(arguments[0]);
    if (!strcmp(scene, "thrifty")) {
        leak(66);
        WISP_SCOPE("thrifty");
    }
    if (!strcmp(scene, "stopped")) {
        leak(66);
        wisp_stop();
    }
    if (!strcmp(scene, "killed")) {
        leak(66);
        raise(SIGKILL);
    }
    return 0;
}
