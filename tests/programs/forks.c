/* Forks inside open spans, while another thread is busy in the recorder.
 * With a second argument that thread records too, and its count of spans is printed. */
#include "scenario.h"
#include "wisp.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

/* It runs no fork handlers. Older systems lack it. */
extern pid_t _Fork(void) __attribute__((weak)); /* NOLINT(readability-redundant-declaration) */

static atomic_int finished;

static void work(int spans)
{
    while (spans--) {
        WISP_SCOPE("work");
    }
}

static void *take_locks(void *unused)
{
    while (!finished)
        wisp_set_categories("*");
    return unused;
}

static void *record(void *unused)
{
    long spans = 0;
    for (; !finished && spans < 1000000; spans += 100)
        work(100);
    printf("%ld\n", spans);
    return unused;
}

static pid_t fork_in_spans(int bare)
{
    pid_t child;
    WISP_SCOPE("scope across");
    WISP_BEGIN("begin across");
    child = bare && _Fork ? _Fork() : fork();
    work(5000);
    WISP_END();
    return child;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int status;
    CHECK(argc > 1 && !pthread_create(&thread, NULL, argc > 2 ? record : take_locks, NULL));
    work(1);
    for (int i = 0; i < 10; i++) {
        if (!fork_in_spans(!strcmp(argv[1], "_Fork"))) {
            WISP_BEGIN("child");
            WISP_END();
            _exit(0);
        }
    }
    finished = 1;
    while (wait(&status) > 0)
        CHECK(!status);
    return pthread_join(thread, NULL);
}
