/* Spends known amounts of CPU time in known stacks. The first argument says which, and the second
 * for how many milliseconds. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile unsigned sink;
static long budget_ms;
static char **arguments;

static long used_us(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

/* A macro, so that the time is its user's own. It seldom asks the time: on a crowded core that lets
 * the kernel preempt it between ticks, and a thread that meets no tick gets no timer's signal. */
#define SPIN(percent)                                                                              \
    for (long end = used_us() + budget_ms * 10 * (percent), left; (left = end - used_us()) > 0;)   \
        for (long turn = 0; turn < 50000 + 50 * left; turn++)                                      \
    (sink = sink * 3 + (percent))

static APART void seventy(void)
{
    SPIN(70);
}

static APART void twenty(void)
{
    SPIN(20);
}

static APART void ten(void)
{
    SPIN(10);
}

static APART void leaf(void)
{
    SPIN(100);
}

static inline __attribute__((always_inline)) void inlined(void)
{
    leaf(); /* The inlined call. */
    sink++;
}

static APART void around_inlined(void)
{
    inlined(); /* The outer call. */
    sink++;
}

static int compare(const void *a, const void *b)
{
    leaf();
    return *(const int *)a - *(const int *)b;
}

static APART void sort(void)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    sink += (unsigned)numbers[0];
}

static void handler(int number)
{
    leaf();
    sink += (unsigned)number;
}

static APART void interrupted(void)
{
    signal(SIGUSR1, handler);
    sink += (unsigned)raise(SIGUSR1);
}

/* GCC keeps such a frame's base in the frame itself. */
static APART void realigned(size_t size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char varying[size];
    aligned[0] = varying[0] = 1;
    leaf();
    sink += (unsigned)(aligned[0] + varying[0]);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static APART void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        leaf();
    sink++;
}

static APART void read_the_clock(void)
{
    struct timespec now;
    for (long end = used_us() + budget_ms * 1000; used_us() < end;)
        for (int turn = 0; turn < 10000; turn++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

static APART void load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*enter)(void (*)(void));
    *(void **)&enter = dlsym(library, "enter_library");
    enter(leaf);
    dlclose(library);
}

static void *worker(void *name)
{
    pthread_setname_np(pthread_self(), name);
    leaf();
    return NULL;
}

static void *replace_process(void *unused)
{
    execl(arguments[0], arguments[0], "inlined", arguments[2], (char *)NULL);
    return unused;
}

static APART void in_child(void)
{
    pthread_t thread;
    leaf();
    pthread_create(&thread, NULL, replace_process, NULL);
    pthread_join(thread, NULL);
}

static APART void start_family(void)
{
    pthread_t threads[2];
    if (!fork())
        in_child();
    pthread_create(threads, NULL, worker, "first");
    pthread_create(threads + 1, NULL, worker, "second");
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    wait(NULL);
}

int main(int count, char **words)
{
    arguments = words;
    budget_ms = strtol(words[2], NULL, 10);
    if (!strcmp(words[1], "split")) {
        seventy();
        twenty();
        ten();
    } else if (!strcmp(words[1], "inlined")) {
        around_inlined();
    } else if (!strcmp(words[1], "qsort")) {
        sort();
    } else if (!strcmp(words[1], "signal")) {
        interrupted();
    } else if (!strcmp(words[1], "realigned")) {
        realigned((size_t)count);
    } else if (!strcmp(words[1], "deep")) {
        descend(300);
    } else if (!strcmp(words[1], "clock")) {
        read_the_clock();
    } else if (!strcmp(words[1], "family")) {
        start_family();
    }
    for (int i = 3; i < count; i++)
        load(words[i]);
    puts("done");
    return 3;
}
