/* A second thread replaces the process with itself, once for each of its arguments. The argument
 * says how many other threads are running meanwhile, the first among them. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile long busy_threads;

static void *relaunch(void *context)
{
    char **words = context;
    words[1] = words[0];
    execv(words[0], words + 1);
    abort();
}

static void *keep_busy(void *unused)
{
    while (busy_threads)
        continue;
    return unused;
}

int main(int count, char **words)
{
    pthread_t thread;
    if (count == 1)
        return puts("done") < 0;
    busy_threads = strtol(words[1], NULL, 10);
    for (long i = 1; i < busy_threads; i++)
        if (pthread_create(&thread, NULL, keep_busy, NULL))
            return 1;
    if (pthread_create(&thread, NULL, relaunch, words))
        return 1;
    keep_busy(NULL);
    return pthread_join(thread, NULL);
}
