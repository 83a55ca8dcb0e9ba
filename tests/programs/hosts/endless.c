/* Three threads make calls and allocations until a line comes, and then for a while longer. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int is_ending;

static __attribute__((noinline)) void step(void)
{
    void *volatile block = malloc(9);
    free(block);
}

static __attribute__((noinline)) void last_steps(void)
{
    for (int i = 0; i < 100000; i++)
        step();
}

static void *work(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    if (getenv("BLOCKS"))
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    while (!is_ending)
        step();
    last_steps();
    return unused;
}

int main(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(threads + i, NULL, work, NULL);
    usleep(10000);
    puts("running");
    fflush(stdout);
    is_ending = getchar() != EOF;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    puts("done");
}
