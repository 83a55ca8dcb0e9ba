/* SCENARIO PLUGIN...: a program without Wisp, which calls plugin.c. */
#include "../scenario.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CROWD = 1500, TURNS = 50 };

static void (*work)(void), (*begin)(void), (*end)(void);
static _Thread_local volatile int in_handler;

#ifndef __SANITIZE_THREAD__
extern void *real_malloc(size_t) __asm__("__libc_malloc");

void *malloc(size_t size)
{
    CHECK(!in_handler);
    return real_malloc(size);
}
#endif

static void load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        fail(path, 0, dlerror());
    *(void **)&work = dlsym(library, "work");
    *(void **)&begin = dlsym(library, "begin");
    *(void **)&end = dlsym(library, "end");
}

static pthread_t start(void *(*run)(void *))
{
    pthread_attr_t small;
    pthread_t thread;
    CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 1 << 18));
    CHECK(!pthread_create(&thread, &small, run, NULL));
    return thread;
}

static void in_turns(void *(*run)(void *))
{
    for (int i = 0; i < TURNS; i++)
        CHECK(!pthread_join(start(run), NULL));
}

static void *work_twice(void *unused)
{
    work();
    work();
    return unused;
}

static void handle(int number)
{
    (void)number;
    in_handler = 1;
    work_twice(NULL);
    in_handler = 0;
}

static void *interrupt(void *unused)
{
    raise(SIGUSR1);
    return unused;
}

/* Each thread's first event is in a signal handler. */
static void handlers(void)
{
    struct sigaction action = {.sa_handler = handle};
    CHECK(!sigaction(SIGUSR1, &action, NULL));
    in_turns(interrupt);
}

static pthread_key_t key;

static void work_in_last_round(void *round)
{
    if ((uintptr_t)round < 4)
        pthread_setspecific(key, (char *)round + 1);
    else
        work();
}

static void *work_early_and_late(void *unused)
{
    work();
    pthread_setspecific(key, (void *)1);
    return unused;
}

/* Each thread records after Wisp has seen it end, and leaves its stack to the next. */
static void late(void)
{
    work();
    CHECK(!pthread_key_create(&key, work_in_last_round));
    in_turns(work_early_and_late);
}

static int finished;

static void *work_and_tell(void *unused)
{
    work_twice(NULL);
    __atomic_add_fetch(&finished, 1, __ATOMIC_RELAXED);
    return unused;
}

/* Nothing orders these threads, but most have the stack of one before them. */
static void detached(void)
{
    for (int i = 0; i < TURNS; i++) {
        CHECK(!pthread_detach(start(work_and_tell)));
        do
            usleep(2000);
        while (__atomic_load_n(&finished, __ATOMIC_RELAXED) <= i);
    }
}

static pthread_barrier_t all_there;

static void *work_among_others(void *unused)
{
    begin();
    pthread_barrier_wait(&all_there);
    work_twice(NULL);
    end();
    return unused;
}

static void crowd(void)
{
    static pthread_t threads[CROWD];
    CHECK(!pthread_barrier_init(&all_there, NULL, CROWD));
    for (int i = 0; i < CROWD; i++)
        threads[i] = start(work_among_others);
    for (int i = 0; i < CROWD; i++)
        CHECK(!pthread_join(threads[i], NULL));
}

static void *wait_for_fork(void *unused)
{
    work();
    pthread_barrier_wait(&all_there);
    pthread_barrier_wait(&all_there);
    work();
    return unused;
}

/* The child ends a span of its parent's, and its threads take the stack of one that is gone. */
static void forked(void)
{
    int status;
    CHECK(!pthread_barrier_init(&all_there, NULL, 2));
    pthread_t thread = start(wait_for_fork);
    pthread_barrier_wait(&all_there);
    begin();
    if (!fork()) {
        end();
        in_turns(work_twice);
        _exit(0);
    }
    CHECK(wait(&status) > 0 && !status);
    end();
    pthread_barrier_wait(&all_there);
    CHECK(!pthread_join(thread, NULL));
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        load(argv[i]);
        work();
    }
    SCENARIO(handlers);
    SCENARIO(late);
    SCENARIO(detached);
    SCENARIO(crowd);
    SCENARIO(forked);
    return 0;
}
