/* Prints how much of a fiber's stack each kind of work takes: in a new process, a new thread and a
 * forked child, and until slots have filled. */
#include "../scenario.h"

#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef WITH_SPANS
#include "wisp.h"
#endif

#define UNTRACED __attribute__((no_instrument_function))

enum { ROUNDS = 60000, PAINT = 0xa5 };

static void *volatile block;

static UNTRACED void blocks(void)
{
    for (size_t i = 0; i < ROUNDS; i++) {
        block = calloc(1, 1 + i % 100);
        block = realloc(block, 200);
        free(block);
    }
}

static UNTRACED void waits(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, held = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&held);
    for (int i = 0; i < ROUNDS / 4; i++) {
        pthread_mutex_timedlock(&held, &(struct timespec){0});
        pthread_cond_timedwait(&condition, &mutex, &(struct timespec){0});
    }
    pthread_mutex_unlock(&held);
    pthread_mutex_unlock(&mutex);
}

static jmp_buf place;

static __attribute__((noinline)) void descend(int depth, int jumps)
{
    if (depth)
        descend(depth - 1, jumps);
    else if (jumps)
        longjmp(place, 1);
    block = NULL;
}

static UNTRACED void calls(void)
{
    for (int i = 0; i < ROUNDS; i++)
        descend(i % 1000 ? 1 : 120, 0);
    if (!setjmp(place))
        descend(120, 1);
}

static UNTRACED void spans(void)
{
#ifdef WITH_SPANS
    WISP_THREAD_ORDER(1);
    WISP_FIBER_SWITCH(1);
    for (int i = 0; i < ROUNDS; i++) {
        WISP_SCOPE("span");
        WISP_COUNTER("counter", i);
        WISP_ALLOC("pool", 16, 8);
        WISP_FREE("pool", 16);
    }
    WISP_FIBER_SWITCH(0);
#endif
}

static void (*work)(void);

static UNTRACED void *measure(void *unused)
{
    static unsigned char stack[1 << 16];
    ucontext_t back, fiber;
    size_t untouched = 0;
    memset(stack, PAINT, sizeof stack);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &back;
    makecontext(&fiber, work, 0);
    swapcontext(&back, &fiber);
    while (stack[untouched] == PAINT)
        untouched++;
    dprintf(1, "%zu\n", sizeof stack - untouched);
    return unused;
}

UNTRACED int main(int argc, char **argv)
{
    pthread_t thread;
    CHECK(argc == 2);
    work = !strcmp(argv[1], "blocks")  ? blocks
           : !strcmp(argv[1], "waits") ? waits
           : !strcmp(argv[1], "calls") ? calls
                                       : spans;
    measure(NULL);
    CHECK(!pthread_create(&thread, NULL, measure, NULL) && !pthread_join(thread, NULL));
    if (!fork())
        measure(NULL);
    wait(NULL);
}
