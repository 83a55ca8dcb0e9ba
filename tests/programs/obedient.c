/* Records what each line of stdin says, and then answers with a line, so a test can keep step. */
#include "scenario.h"
#include "wisp.h"

#include <pthread.h>
#include <unistd.h>

static void pass_time(long ms)
{
    for (uint64_t end = monotonic_ns() + (uint64_t)ms * 1000000; monotonic_ns() < end;)
        usleep(200);
}

static void *count(void *how_many)
{
    for (long i = 0; i < *(long *)how_many; i++) {
        WISP_SCOPE("step");
        WISP_COUNTER("i", i);
    }
    return NULL;
}

static void count_in_threads(long how_many)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_create(threads + i, NULL, count, &how_many));
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_join(threads[i], NULL));
}

static void obey(const char *verb, long number)
{
    if (!strcmp(verb, "begin")) {
        WISP_BEGINF("job %ld", number);
    } else if (!strcmp(verb, "end")) {
        WISP_END();
    } else if (!strcmp(verb, "mark")) {
        WISP_MARK("mark %ld", number);
    } else if (!strcmp(verb, "count")) {
        count(&number);
    } else if (!strcmp(verb, "threads")) {
        count_in_threads(number);
    } else if (!strcmp(verb, "request")) {
        WISP_SCOPE("request");
        WISP_ARG_INT("ms", number);
        pass_time(number);
    } else if (!strcmp(verb, "frame")) {
        WISP_FRAME_BEGIN("draw");
        pass_time(number);
        WISP_FRAME_END("draw");
    }
}

int main(void)
{
    char line[64];
    WISP_THREAD_NAME("main");
    while (fgets(line, sizeof line, stdin)) {
        char *number = line + strcspn(line, " \n");
        *number++ = 0;
        obey(line, strtol(number, NULL, 10));
        CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
    }
    return 0;
}
