/* Many short spans in a random tree, on two threads: nested SPANS. Signals add spans of their own.
 */
#include "wisp.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

static long turns;
static pthread_barrier_t done; /* A ring would give away the share of a thread that has ended. */

static void interrupt(int number)
{
    (void)number;
    WISP_SCOPE("signal");
}

static void *run(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    long depth = 0;
    for (long left = turns; left || depth;) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        uint64_t dice = random >> 40;
        long wanted = left / 5000 % 5 == 1 ? 80 : 4;
        if (!left || (depth && (long)(dice % 64) < 32 + depth - wanted)) {
            WISP_END();
            depth--;
            continue;
        }
        if (dice % 1009 == 0)
            WISP_BEGINF("item %ld", left);
        else if (dice & 64)
            WISP_BEGIN("odd");
        else
            WISP_BEGIN("even");
        if (dice % 211 == 0)
            WISP_COUNTER("level", dice % 1000);
        for (volatile uint64_t spin = dice % 997 ? dice % 16 : 20000; spin; spin--)
            continue;
        depth++, left--;
    }
    pthread_barrier_wait(&done);
    signal(SIGALRM, SIG_IGN); /* What a thread records after its end has a row of its own. */
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t other;
    turns = count == 2 ? strtol(arguments[1], NULL, 10) / 2 : 0;
    signal(SIGALRM, interrupt);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    if (pthread_barrier_init(&done, NULL, 2) || pthread_create(&other, NULL, run, (void *)1))
        return 1;
    run((void *)2);
    return pthread_join(other, NULL);
}
