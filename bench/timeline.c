/* Records nested spans of very mixed lengths, with a rare spike: timeline SPANS THREADS. */
#include "wisp.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_THREADS = 64, DEEPEST = 20, NAMES = 64 };

static long turns;
static wisp_site *sites[NAMES];

static uint64_t draw(uint64_t *random)
{
    *random = *random * 6364136223846793005u + 1442695040888963407u;
    return *random >> 33;
}

/* A span has up to `budget` others in it. Most take a small share, and a few nearly all. */
static void branch(uint64_t *random, long budget, int depth) /* NOLINT(misc-no-recursion) */
{
    while (budget > 0) {
        uint64_t dice = draw(random);
        long inside = depth == DEEPEST || dice % 4 == 0 ? 0 : (budget - 1) >> (dice >> 2) % 8;
        wisp_begin(sites[(uint64_t)depth * 3 + (dice >> 8) % 3]);
        for (uint64_t until = dice >> 11 ? 0 : wisp_now() + 1000000; until && wisp_now() < until;)
            continue;
        branch(random, inside, depth + 1);
        wisp_end();
        budget -= inside + 1;
    }
}

static void *run(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    branch(&random, turns, 0);
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t threads[MOST_THREADS];
    size_t thread_count = count == 3 ? strtoul(arguments[2], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MOST_THREADS)
        return 2;
    turns = strtol(arguments[1], NULL, 10) / (long)thread_count;
    for (int i = 0; i < NAMES; i++) {
        char name[] = {'s', 't', 'e', 'p', ' ', (char)('0' + i / 10), (char)('0' + i % 10)};
        sites[i] = wisp_site_create(name, sizeof name, NULL, 0, 0, NULL, 0);
    }
    for (size_t i = 0; i < thread_count; i++)
        if (pthread_create(threads + i, NULL, run, (void *)(i + 1)))
            return 1;
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
