/* Records until it kills itself. The file "progress" has the number of each thread's spans that
 * have ended. Arguments: the spans before the kill is due, and optionally "signals". */
#include "scenario.h"
#include "wisp.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

enum { THREADS = 3 };

static _Atomic uint64_t *progress;
static uint64_t due;

static void handle(int number)
{
    (void)number;
    WISP_BEGIN("handler");
    WISP_END();
    progress[THREADS]++;
}

static void *record(void *count)
{
    int index = (int)((_Atomic uint64_t *)count - progress);
    WISP_THREAD_NAME("%d", index);
    for (uint64_t i = 1; i < 100 * due + 1000000; i++) {
        WISP_BEGIN("span");
        WISP_WORK("index", i); /* Their sum shows if one is missing and another doubled. */
        WISP_END();
        progress[index] = i;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int file = open("progress", O_RDWR | O_CREAT | O_TRUNC, 0666);
    size_t size = (THREADS + 1) * sizeof *progress;
    CHECK(argc > 1 && file >= 0 && !ftruncate(file, (off_t)size));
    due = strtoull(argv[1], NULL, 10);
    progress = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, record, progress + i));
    }
    if (argc > 2) {
        struct itimerval timer = {{0, 100}, {0, 100}};
        sigset_t alarm;
        sigemptyset(&alarm);
        sigaddset(&alarm, SIGALRM);
        pthread_sigmask(SIG_BLOCK, &alarm, NULL);
        signal(SIGALRM, handle);
        setitimer(ITIMER_REAL, &timer, NULL);
    }
    while (progress[0] + progress[1] + progress[2] < due)
        usleep(1);
    return raise(SIGKILL);
}
