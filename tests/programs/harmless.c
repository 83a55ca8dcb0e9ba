/* Fails if the recorder allocates, starts a thread or handles a signal, from load to exit. */
#include "scenario.h"
#include "wisp.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

/* The C library may allocate when we ask it for something, and at no other time. */
static _Thread_local volatile int may_allocate;

void *malloc(size_t size)
{
    static _Alignas(16) char arena[1 << 20];
    static size_t used;
    CHECK(may_allocate && size < sizeof arena - used);
    used += (size + 15) / 16 * 16;
    return arena + used - (size + 15) / 16 * 16;
}

void *calloc(size_t count, size_t size)
{
    void *(*volatile allocate)(size_t) = malloc; /* Or the compiler may turn this into calloc. */
    return allocate(count * size);
}

void free(void *bytes)
{
    (void)bytes;
}

static void *record(void *unused)
{
    WISP_THREAD_NAME("thread %d", 1);
    for (int i = 0; i < 20000; i++) {
        WISP_SCOPEF("%d %s %f", i, "text", 1.5);
        WISP_COUNTER("counter", i * 0.1);
    }
    for (int i = 0; i < 1000; i++)
        wisp_begin(wisp_site_create("deep", 4, "file", 4, (uint32_t)i, NULL, 0));
    for (int i = 0; i < 1000; i++)
        wisp_end();
    return unused;
}

int main(void)
{
    pthread_t thread;
    char line[256];
    FILE *status;
    CHECK(!wisp_start(NULL));
    record(NULL);

    may_allocate = 1;
    CHECK(status = fopen("/proc/self/status", "r"));
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, "Threads:", 8) || !strncmp(line, "SigCgt:", 7) ||
            !strncmp(line, "SigBlk:", 7))
            fputs(line, stdout);
    CHECK(!pthread_create(&thread, NULL, record, NULL) && !pthread_join(thread, NULL));
    may_allocate = 0;
    return wisp_stop();
}
