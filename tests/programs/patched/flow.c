/* Leaves its functions in every way that C allows. The argument says which. It prints what it
 * computed, which must be the same with and without patches. */
#include "../sampled/burning.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

static volatile long sum;
static volatile sig_atomic_t ticks;
static jmp_buf top;
static ucontext_t home, fiber;

static APART long leaf(long n)
{
    return sum += n;
}

static APART long at_tail(long n)
{
    return leaf(n + 1);
}

static long pong(long n);

static APART long ping(long n) /* NOLINT(misc-no-recursion) */
{
    return n ? pong(n - 1) : sum;
}

static APART long pong(long n) /* NOLINT(misc-no-recursion) */
{
    sum++;
    return ping(n);
}

static APART void jump_out(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        jump_out(depth - 1);
    else if (sum >= 0)
        longjmp(top, 1);
    sum++;
}

static APART void on_tick(int number)
{
    ticks += number != 0;
}

static APART void on_fiber(void)
{
    for (int i = 0; i < 10; i++, swapcontext(&fiber, &home))
        leaf(i);
}

static APART void resume_fiber(void)
{
    CHECK(!swapcontext(&home, &fiber));
}

static APART void *end_early(void *how)
{
    leaf(1);
    if (how)
        pthread_exit(NULL);
    while (!usleep(1000))
        continue;
    return how;
}

static APART long tiny(long n)
{
    __asm__ __volatile__("");
    return n * 3 + 1;
}

static APART long request(long n)
{
    for (int i = 0; i < 100000; i++)
        n = tiny(n) & 0xffff;
    return n;
}

static APART void *serve(void *result)
{
    for (int i = 0; i < 200; i++)
        *(long *)result = request(*(long *)result);
    return NULL;
}

static APART long lengthy(long n)
{
    struct timespec start, now; /* A counted loop's time differs too much between machines. */
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_nsec - start.tv_nsec + 1000000000) % 1000000000 < 8000);
    return n + 1;
}

#define SMALL(n)                                                                                   \
    static APART long small_##n(long x)                                                            \
    {                                                                                              \
        __asm__ __volatile__("");                                                                  \
        return x + (n);                                                                            \
    }
/* clang-format off */
SMALL(1) SMALL(2) SMALL(3) SMALL(4) SMALL(5) SMALL(6) SMALL(7) SMALL(8) SMALL(9)
    /* clang-format on */

    static APART long mostly_short(long n)
{
    return n == 999999 ? usleep(50000) + 1L : n;
}

static APART long hands_over(long n)
{
    return mostly_short(n);
}

static void jump_to_hot_function(void)
{
    for (long i = 0; i < 1000000; i++)
        sum = i % 200 == 199 ? hands_over(i) : mostly_short(i);
}

/* All are called equally often. */
static void call_evenly(void)
{
    for (int i = 0; i < 60000; i++)
        sum = small_1(
            small_2(small_3(small_4(small_5(small_6(small_7(small_8(small_9(lengthy(sum))))))))));
}

static APART int count_frames(void)
{
    void *frames[32];
    return backtrace(frames, 32);
}

static void run_threads(void *(*run)(void *), void *first, void *second, int cancels)
{
    pthread_t threads[2];
    CHECK(!pthread_create(threads, NULL, run, first) &&
          !pthread_create(threads + 1, NULL, run, second));
    CHECK(!cancels || !pthread_cancel(threads[1]));
    CHECK(!pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL));
}

static void switch_fibers(void)
{
    static char stack[1 << 15];
    CHECK(!getcontext(&fiber));
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, on_fiber, 0);
    for (int i = 0; i <= 10; i++)
        resume_fiber();
}

static void take_signals(void)
{
    long calls = 0;
    CHECK(signal(SIGALRM, on_tick) != SIG_ERR);
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL));
    for (; ticks < 2000; calls++)
        at_tail(-1);
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL));
    fprintf(stderr, "%ld %d\n", calls, ticks);
}

static APART void start_children(void)
{
    if (!fork())
        _exit(!leaf(1));
    if (!vfork()) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        _exit(execl("/proc/self/exe", "flow", "tail", NULL));
    while (wait(NULL) > 0)
        leaf(2);
}

static void load_plugins(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW), *found = library ? dlsym(library, "work") : NULL;
        long (*work)(long);
        CHECK(found);
        memcpy((void *)&work, (void *)&found, sizeof work);
        sum += work(5);
        CHECK(!dlclose(library));
    }
}

static APART void jump_often(void)
{
    for (volatile int i = 0; i < 10; i++)
        if (!setjmp(top)) /* NOLINT(cert-err52-cpp) */
            jump_out(3);
        else
            leaf(1);
}

int main(int count, char **words)
{
    long results[2] = {1, 2};
    const char *how = count > 1 ? words[1] : "";
    if (!strcmp(how, "tail"))
        sum += at_tail(1) + ping(1000);
    else if (!strcmp(how, "longjmp"))
        jump_often();
    else if (!strcmp(how, "signals"))
        take_signals();
    else if (!strcmp(how, "children"))
        start_children();
    else if (!strcmp(how, "fibers"))
        switch_fibers();
    else if (!strcmp(how, "cancel"))
        run_threads(end_early, results, NULL, 1), sum = 0;
    else if (!strcmp(how, "backtrace"))
        sum = count_frames();
    else if (!strcmp(how, "hot"))
        run_threads(serve, results, results + 1, 0);
    else if (!strcmp(how, "even"))
        call_evenly();
    else if (!strcmp(how, "jump"))
        jump_to_hot_function();
    else if (!strcmp(how, "plugins"))
        load_plugins(words + 2);
    else if (!strcmp(how, "maps"))
        return system("grep -c rwx /proc/$PPID/maps") >> 8; /* NOLINT(cert-env33-c) */
    printf("%ld %ld %ld\n", sum, results[0], results[1]);
    return 3;
}
