/* Programs whose shares or stacks are easily got wrong. The first argument says which, and the
 * second for about how many milliseconds. */
#include "burning.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static long budget_us;
static volatile int sink;

static APART void *handle_request(void *unused)
{
    BURN(600);
    return unused;
}

static APART void housekeeping(void)
{
    BURN(budget_us / 5);
}

/* Four fifths of the time are in threads or processes that are shorter than a period. */
static void serve_briefly(int forks)
{
    pthread_t thread;
    for (long spent = 0; spent < budget_us * 4 / 5; spent += 600) {
        if (!forks)
            CHECK(!pthread_create(&thread, NULL, handle_request, NULL) &&
                  !pthread_join(thread, NULL));
        else if (!fork())
            _exit(handle_request(NULL) != NULL);
        else
            wait(NULL);
    }
    housekeeping();
}

static APART void short_burst(void)
{
    BURN(400);
}

static APART void long_burst(void)
{
    BURN(1600);
}

static APART void spin(void)
{
    BURN(budget_us);
}

static APART void with_buffer(void)
{
    volatile char buffer[100000];
    buffer[0] = 1;
    spin();
    sink += buffer[0];
}

#ifdef __x86_64__
/* Like OpenBLAS's kernels, it has no tables, takes much stack, and keeps the old pointer in rbx. */
void bare_kernel(long turns);
__asm__(".text\n.type bare_kernel, @function\nbare_kernel:\n"
        "push %rbx; push %rbp; mov %rsp, %rbx; sub $40000, %rsp; and $-4096, %rsp; xor %ebp, %ebp\n"
        "1: dec %rdi; jnz 1b\n"
        "mov %rbx, %rsp; pop %rbp; pop %rbx; ret\n.size bare_kernel, . - bare_kernel");
#else
static void bare_kernel(long turns)
{
    for (volatile long turn = 0; turn < turns; turn++)
        continue;
}
#endif

static APART void call_kernel(void)
{
    void (*volatile kernel)(long) = bare_kernel;
    for (long end = us_on(CLOCK_THREAD_CPUTIME_ID) + budget_us;
         us_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        kernel(1000000);
}

static void *deaf_and_cramped(void *unused)
{
    volatile char buffer[6000];
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    buffer[0] = 1;
    spin();
    sink += buffer[0];
    return unused;
}

static APART void touch_pages(size_t count)
{
    size_t size = count * 4096;
    volatile char *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += 4096)
        pages[at] = 1;
}

static long long work_ns;

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* It times itself. A turn that was interrupted counts as the one before. */
static APART void between_calls(void)
{
    static long long last = 20000;
    long long began = now_ns();
    for (volatile int turn = 0; turn < 3000; turn++)
        continue;
    long long took = now_ns() - began;
    work_ns += last = took < 3 * last ? took : last;
}

/* Two processes pass a byte to and fro, with some microseconds of work each time. */
static void chatter(void)
{
    int there[2], back[2];
    char byte = 0;
    CHECK(!pipe(there) && !pipe(back));
    if (!fork()) {
        for (close(there[1]); read(there[0], &byte, 1) == 1; CHECK(write(back[1], &byte, 1) == 1))
            between_calls();
        _exit(0);
    }
    for (long end = us_on(CLOCK_MONOTONIC) + budget_us; us_on(CLOCK_MONOTONIC) < end;
         between_calls())
        CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
    fprintf(stderr, "worked %lld\n", 2 * work_ns);
}

/* It stops `wisp record`, which stands for a reader that gets no core. */
static void starve_reader(void (*work)(void))
{
    kill(getppid(), SIGSTOP);
    work();
    kill(getppid(), SIGCONT);
}

int main(int count, char **words)
{
    pthread_attr_t small;
    pthread_t thread;
    CHECK(count == 3);
    budget_us = 1000 * strtol(words[2], NULL, 10);
    if (!strcmp(words[1], "threads") || !strcmp(words[1], "processes")) {
        serve_briefly(*words[1] == 'p');
    } else if (!strcmp(words[1], "bursts")) {
        for (long spent = 0; spent < budget_us; spent += 2000) {
            short_burst();
            usleep(500);
            long_burst();
            usleep(500);
        }
    } else if (!strcmp(words[1], "chatter")) {
        chatter();
    } else if (!strcmp(words[1], "buffer")) {
        with_buffer();
    } else if (!strcmp(words[1], "assembly")) {
        call_kernel();
    } else if (!strcmp(words[1], "cramped")) {
        CHECK(!pthread_attr_init(&small) &&
              !pthread_attr_setstacksize(&small, (size_t)sysconf(_SC_THREAD_STACK_MIN)));
        CHECK(!pthread_create(&thread, &small, deaf_and_cramped, NULL) &&
              !pthread_join(thread, NULL));
    } else if (!strcmp(words[1], "faults")) {
        touch_pages(50000);
        spin();
    } else if (!strcmp(words[1], "starved assembly")) {
        starve_reader(call_kernel);
        usleep(100000);
    } else {
        starve_reader(spin);
    }
    usleep(5000); /* What lies beyond a sample's copy of the stack is read a moment later. */
    printf("%ld\n", us_on(CLOCK_PROCESS_CPUTIME_ID));
    return 3;
}
