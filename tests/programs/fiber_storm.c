/* fiber_storm SCENARIO COUNT: fibers and async spans in bulk. Prints the growth of peak memory in
 * the system's unit, and how often a signal handler ran. */
#include "scenario.h"
#include "wisp.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/time.h>

enum { THREADS = 3, FIBERS = 5, RUNS_A_LIFE = 50 };

static long count, peak_before;
static atomic_long started, handled;
static atomic_int is_taken[FIBERS];
static long runs_of[FIBERS];

static long peak(void)
{
    struct rusage usage;
    CHECK(!getrusage(RUSAGE_SELF, &usage));
    return usage.ru_maxrss;
}

static void report(void)
{
    printf("%ld %ld\n", peak() - peak_before, atomic_load(&handled));
}

/* A life is one span with a step for each run in it. Each step lasts until the next run. */
static void run_once(int fiber)
{
    long run = runs_of[fiber]++ % RUNS_A_LIFE;
    if (run)
        WISP_END();
    else
        WISP_BEGIN("life");
    if (run + 1 < RUNS_A_LIFE) {
        WISP_BEGIN("step");
    } else {
        WISP_END();
        WISP_FIBER_END(fiber + 1);
    }
}

/* Gives each fiber up before switching away, as a coroutine's awaiter does. */
static void *run_fibers(void *unused)
{
    for (int fiber = 0; atomic_load(&started) < count * FIBERS; fiber = (fiber + 1) % FIBERS) {
        if (atomic_exchange(is_taken + fiber, 1))
            continue;
        if (runs_of[fiber] < count) {
            atomic_fetch_add(&started, 1);
            WISP_FIBER_SWITCH(fiber + 1);
            run_once(fiber);
        }
        atomic_store(is_taken + fiber, 0);
        WISP_FIBER_SWITCH(0);
        WISP_SCOPE("scheduler");
    }
    return unused;
}

static void shared(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(threads + i, NULL, run_fibers, NULL));
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_join(threads[i], NULL));
    report();
}

static void handle(int number)
{
    (void)number;
    WISP_SCOPE("handler");
    atomic_fetch_add(&handled, 1);
}

static void interrupted(void)
{
    struct itimerval timer = {{0, 100}, {0, 100}};
    CHECK(signal(SIGALRM, handle) != SIG_ERR && !setitimer(ITIMER_REAL, &timer, NULL));
    run_fibers(NULL);
    signal(SIGALRM, SIG_IGN);
    report();
}

static void one_after_another(void)
{
    for (long i = 1; i <= count; i++) {
        WISP_FIBER_SWITCH(i);
        WISP_SCOPE("life");
        WISP_FIBER_END(i);
    }
    WISP_FIBER_SWITCH(0);
    report();
}

static void async_scopes(void)
{
    for (long i = 0; i < count; i++) {
        WISP_ASYNC_SCOPE(i, "life");
        WISP_ASYNC_ARG_INT(i, "number", i);
    }
    report();
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    count = atol(argv[2]);
    peak_before = peak();
    SCENARIO(shared);
    SCENARIO(interrupted);
    SCENARIO(one_after_another);
    SCENARIO(async_scopes);
    return 2;
}
