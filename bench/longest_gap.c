/* Loads the libraries that it is given, and starts 32 threads that wait and one that works. For
 * each line on stdin, it prints the longest gap in that one's work since the last line, in
 * nanoseconds. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static atomic_long longest;

static __attribute__((noinline)) long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *work(void *unused)
{
    for (long last = now_ns(), now;; last = now)
        if ((now = now_ns()) - last > longest)
            longest = now - last;
    return unused;
}

static void *wait_for_ever(void *unused)
{
    pause();
    return unused;
}

int main(int count, char **words)
{
    pthread_t thread;
    while (--count)
        if (!dlopen(words[count], RTLD_LAZY))
            return 1;
    for (int i = 0; i <= 32; i++)
        if (pthread_create(&thread, NULL, i ? wait_for_ever : work, NULL))
            return 1;
    while (getchar() != EOF && printf("%ld\n", atomic_exchange(&longest, 0)) > 0)
        fflush(stdout);
    return 0;
}
