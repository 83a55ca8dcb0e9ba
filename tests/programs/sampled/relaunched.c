/* A second thread replaces the process with itself, once for each word of its arguments. With
 * "busy" as that word, the first thread is running too. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *relaunch(void *context)
{
    char **words = context;
    words[1] = words[0];
    execv(words[0], words + 1);
    abort();
}

int main(int count, char **words)
{
    pthread_t second;
    if (count == 1)
        return puts("done") < 0;
    volatile int is_busy = !strcmp(words[1], "busy");
    if (pthread_create(&second, NULL, relaunch, words))
        return 1;
    while (is_busy)
        continue;
    return pthread_join(second, NULL);
}
