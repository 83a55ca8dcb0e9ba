/* allocations COUNT THREADS STACKS keep|free: calls malloc ten calls deep, by up to 1,024 paths. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 64 };

static unsigned long each, stacks;
static int keeps;
static _Thread_local void *volatile last;
static _Thread_local volatile int turn; /* Written after each call, which keeps the calls apart. */

static __attribute__((noinline)) void allocate(unsigned long path)
{
    last = malloc(24 + path);
    if (!keeps)
        free(last);
    turn = 0;
}

/* One bit of the path chooses between two calls. */
#define LEVEL(name, next)                                                                          \
    static __attribute__((noinline)) void name(unsigned long path)                                 \
    {                                                                                              \
        if (path & 1) {                                                                            \
            next(path >> 1);                                                                       \
            turn = 1;                                                                              \
        } else {                                                                                   \
            next(path >> 1);                                                                       \
            turn = 2;                                                                              \
        }                                                                                          \
    }

LEVEL(level_1, allocate)
LEVEL(level_2, level_1)
LEVEL(level_3, level_2)
LEVEL(level_4, level_3)
LEVEL(level_5, level_4)
LEVEL(level_6, level_5)
LEVEL(level_7, level_6)
LEVEL(level_8, level_7)
LEVEL(level_9, level_8)
LEVEL(level_10, level_9)

static void *work(void *unused)
{
    for (unsigned long i = 0, path = 0; i < each; i++, path = path + 1 < stacks ? path + 1 : 0)
        level_10(path);
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t threads[MOST_THREADS];
    unsigned long thread_count = count == 5 ? strtoul(arguments[2], NULL, 10) : 0;
    if (!thread_count || thread_count > MOST_THREADS)
        return 2;
    each = strtoul(arguments[1], NULL, 10) / thread_count;
    stacks = strtoul(arguments[3], NULL, 10);
    keeps = !strcmp(arguments[4], "keep");
    for (unsigned long i = 0; i < thread_count; i++)
        if (pthread_create(threads + i, NULL, work, NULL))
            return 1;
    for (unsigned long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
