/* Processes and threads that all meet the same 200 functions at once. With an argument, it says
 * when it is ready and waits for a line first. */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIVE(X, n, a, b, c, d, e) X(n##a) X(n##b) X(n##c) X(n##d) X(n##e)
#define TEN(X, n) FIVE(X, n, 0, 1, 2, 3, 4) FIVE(X, n, 5, 6, 7, 8, 9)
#define FIFTY(X, n) TEN(X, n##0) TEN(X, n##1) TEN(X, n##2) TEN(X, n##3) TEN(X, n##4)
#define ALL(X) FIFTY(X, keep_a) FIFTY(X, keep_b) FIFTY(X, drop_a) FIFTY(X, drop_b)
#define DEFINE(name)                                                                               \
    static void name(void)                                                                         \
    {                                                                                              \
    }
#define CALL(name) name();

ALL(DEFINE)

static void *call_all(void *unused)
{
    ALL(CALL)
    return unused;
}

int main(int count, char **words)
{
    pthread_t threads[4];
    (void)words;
    if (count > 1 && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
        return 1;
    pid_t first = fork(), second = fork();
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, call_all, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    while (second && wait(NULL) > 0)
        continue;
    if (first && second)
        puts("done");
    return 0;
}
