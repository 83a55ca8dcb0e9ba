/* DUE ENDING MANNER: three threads record, and after DUE spans the program ends as it is told.
 * The file "progress" has the number of each thread's spans that have ended, and of its handlers.
 * The manner is "quiet", "signals", or "snapshots", in which the threads and a handler take some.
 */
#include "scenario.h"
#include "wisp.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

enum { THREADS = 3, SNAPSHOTS = 12 };

static _Atomic uint64_t *progress;
static _Thread_local int own = -1;
static atomic_int snapshots_begun, snapshots_done;
static uint64_t due;
static int is_paced, takes_snapshots;

static void take_snapshot(void)
{
    char path[] = "snapshot-a.wisp";
    int number = takes_snapshots ? snapshots_begun++ : SNAPSHOTS;
    if (number >= SNAPSHOTS)
        return;
    path[strlen("snapshot-")] = (char)('a' + number);
    CHECK(wisp_snapshot(path) == WISP_OK);
    snapshots_done++;
}

static void handle(int number)
{
    (void)number;
    WISP_BEGIN("handler");
    WISP_END();
    if (++progress[THREADS + own] % 16 == 0)
        take_snapshot();
}

static void mask_alarm(int how)
{
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(how, &alarm, NULL);
}

static void *record(void *count)
{
    own = (int)((_Atomic uint64_t *)count - progress);
    WISP_THREAD_NAME("%d", own);
    mask_alarm(SIG_UNBLOCK);
    for (uint64_t i = 1; is_paced || !due || i < 100 * due + 1000000; i++) {
        WISP_BEGIN("span");
        WISP_WORK("index", i); /* Their sum shows if one is missing and another doubled. */
        WISP_END();
        progress[own] = i;
        if (is_paced && i % 200 == 0)
            for (uint64_t until = monotonic_ns() + 2000000; monotonic_ns() < until;)
                usleep(1000); /* Signals cut it short. */
        if (i % 5000 == 0)
            take_snapshot();
    }
    return NULL;
}

static void end(const char *how)
{
    CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    if (!strcmp(how, "wait") || !strcmp(how, "paced"))
        CHECK(puts("running") >= 0 && !fflush(stdout) && getchar() == EOF);
    if (!strcmp(how, "exit"))
        exit(0);
    if (!strcmp(how, "_exit"))
        _exit(0);
    if (!strcmp(how, "abort"))
        abort();
    raise(strcmp(how, "segv") ? SIGKILL : SIGSEGV);
}

int main(int argc, char **argv)
{
    int file = open("progress", O_RDWR | O_CREAT | O_TRUNC, 0666);
    size_t size = sizeof *progress * 2 * THREADS;
    CHECK(argc == 4 && file >= 0 && !ftruncate(file, (off_t)size));
    due = strtoull(argv[1], NULL, 10);
    is_paced = !strcmp(argv[2], "paced"); /* Or a file would fill the disk. */
    takes_snapshots = !strcmp(argv[3], "snapshots");
    progress = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    mask_alarm(SIG_BLOCK);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, record, progress + i));
    }
    if (strcmp(argv[3], "quiet") != 0) {
        struct itimerval timer = {{0, 100}, {0, 100}};
        signal(SIGALRM, handle);
        setitimer(ITIMER_REAL, &timer, NULL);
    }
    while (progress[0] + progress[1] + progress[2] < due ||
           (!due && !(progress[0] && progress[1] && progress[2])) ||
           (takes_snapshots && snapshots_done < SNAPSHOTS))
        usleep(1);
    end(argv[2]);
}
