/* spans LOOP COUNT THREADS: shares COUNT turns of one loop among threads. */
#include "wisp.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Stands for the traced code: nothing may be moved across it, or kept in a register. */
#define BODY() __asm__ __volatile__("" : : : "memory")

enum { MOST_THREADS = 64 };

static long turns;

static void *floor_loop(void *unused)
{
    for (long i = 0, count = turns; i < count; i++) {
        uint64_t begin = wispi_cpu_ticks();
        BODY();
        uint64_t end = wispi_cpu_ticks();
        __asm__ __volatile__("" : : "r"(begin), "r"(end));
    }
    return unused;
}

static void *scope_loop(void *unused)
{
    for (long i = 0, count = turns; i < count; i++) {
        WISP_SCOPE("span");
        BODY();
    }
    return unused;
}

static void *pair_loop(void *unused)
{
    for (long i = 0, count = turns; i < count; i++) {
        WISP_BEGIN("span");
        BODY();
        WISP_END();
    }
    return unused;
}

static void *format_loop(void *unused)
{
    for (long i = 0, count = turns; i < count; i++) {
        WISP_SCOPEF("tile %d,%d", (int)(i >> 10), (int)(i & 1023));
        BODY();
    }
    return unused;
}

/* Among 64 fibers, each with a span open, as a scheduler's would have. */
static void *switch_loop(void *unused)
{
    for (long i = 1; i <= 64; i++) {
        WISP_FIBER_SWITCH(i);
        WISP_BEGIN("span");
    }
    for (long i = 0, count = turns; i < count; i++) {
        WISP_FIBER_SWITCH(1 + i % 64);
        BODY();
    }
    return unused;
}

static void *flow_loop(void *unused)
{
    static double data[64];
    for (long i = 0, count = turns / 2; i < count; i++) {
        WISP_WRITE("datum", data + i % 64);
        BODY();
        WISP_READ("datum", data + i % 64);
    }
    return unused;
}

/* Eight names, nested and called in an order that a processor cannot predict. */
static void branch(uint64_t *random, long *left, int depth) /* NOLINT(misc-no-recursion) */
{
    static wisp_site *sites[8];
    *random = *random * 6364136223846793005u + 1442695040888963407u;
    uint64_t drawn = *random >> 40;
    if (!sites[drawn % 8])
        sites[drawn % 8] = wisp_site_create(&"abcdefgh"[drawn % 8], 1, NULL, 0, 0, NULL, 0);
    wisp_begin(sites[drawn % 8]);
    --*left;
    for (uint64_t children = drawn / 8 % 4; children && depth < 12 && *left; children--)
        branch(random, left, depth + 1);
    wisp_end();
}

static void *tree_loop(void *unused)
{
    uint64_t random = 1;
    for (long left = turns; left;)
        branch(&random, &left, 0);
    return unused;
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void *(*run)(void *);
    } loops[] = {{"floor", floor_loop},   {"scope", scope_loop},   {"pair", pair_loop},
                 {"format", format_loop}, {"switch", switch_loop}, {"flow", flow_loop},
                 {"tree", tree_loop}};
    pthread_t others[MOST_THREADS];
    long threads = count == 4 ? strtol(arguments[3], NULL, 10) : 0;
    if (threads < 1 || threads > MOST_THREADS)
        return 2;
    turns = strtol(arguments[2], NULL, 10) / threads;
    for (size_t loop = 0; loop < sizeof loops / sizeof *loops; loop++) {
        if (strcmp(loops[loop].name, arguments[1]) != 0)
            continue;
        for (long i = 1; i < threads; i++)
            if (pthread_create(others + i, NULL, loops[loop].run, NULL))
                return 1;
        loops[loop].run(NULL);
        for (long i = 1; i < threads; i++)
            pthread_join(others[i], NULL);
        return 0;
    }
    return 2;
}
