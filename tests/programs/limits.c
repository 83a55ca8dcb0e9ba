/* SCENARIO COUNT: a great many of one thing, or a program that is careless of the recorder. */
#include "scenario.h"
#include "wisp.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static int count;

static void *one_span(void *unused)
{
    WISP_SCOPE("span");
    return unused;
}

static long peak_memory(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void threads(void)
{
    long before = peak_memory();
    for (int i = 0; i < count; i += 10) {
        pthread_t batch[10];
        pthread_attr_t small;
        CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 1 << 18));
        for (int k = 0; k < 10; k++)
            CHECK(!pthread_create(batch + k, &small, one_span, NULL));
        for (int k = 0; k < 10; k++)
            CHECK(!pthread_join(batch[k], NULL));
    }
    printf("%ld\n", peak_memory() - before);
}

static void sites(void)
{
    for (int i = 0; i < 2 * count; i++) {
        char name[32];
        size_t size = (size_t)snprintf(name, sizeof name, "site %d", i % count);
        wisp_begin(wisp_site_create(name, size, NULL, 0, 0, NULL, 0));
        wisp_end();
    }
}

static void depth(void)
{
    for (int i = 0; i < count; i++)
        WISP_BEGIN("deep");
    for (int i = 0; i < count; i++)
        WISP_END();
    WISP_SCOPE("after");
}

static void spans(void)
{
    for (int i = 0; i < count; i++)
        one_span(NULL);
}

/* As a daemon does, and then every number that the recorder may have had is the program's. */
static void descriptors(void)
{
    spans();
    for (int file = 3; file < 300; file++)
        close(file);
    spans();
    for (int file = 3, own = open("own", O_RDWR | O_CREAT, 0666); file < 300; file++)
        dup2(own, file);
    CHECK(!chdir("/"));
    spans();
    wisp_stop();
    for (int file = 3; file < 300 && file < sysconf(_SC_OPEN_MAX); file++)
        CHECK(fcntl(file, F_GETFD) != -1);
}

static void *cancel_self(void *unused)
{
    pthread_cancel(pthread_self());
    spans();
    pthread_testcancel();
    return unused;
}

/* The recorder's writes must not act as cancellation points. */
static void cancelled(void)
{
    pthread_t thread;
    void *result = NULL;
    CHECK(!pthread_create(&thread, NULL, cancel_self, NULL) && !pthread_join(thread, &result));
    CHECK(result == PTHREAD_CANCELED);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    count = atoi(argv[2]);
    SCENARIO(threads);
    SCENARIO(sites);
    SCENARIO(depth);
    SCENARIO(spans);
    SCENARIO(descriptors);
    SCENARIO(cancelled);
    return 2;
}
