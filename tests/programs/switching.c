/* One thread switches recording while two record. A span's argument is its own name, and is given
 * after its children end, so a wrong pairing puts it on a span of another name. */
#include "scenario.h"
#include "wisp.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int finished, rounds;

#define WISP_CATEGORY "inner"
static void inner(void)
{
    WISP_BEGIN("inner");
    WISP_ARG_STR("name", "inner");
    WISP_END();
}
#undef WISP_CATEGORY

static void *record(void *unused)
{
    while (!finished) {
        WISP_BEGIN("outer");
        {
            WISP_SCOPE("middle");
            inner();
            WISP_ARG_STR("name", "middle");
        }
        WISP_ARG_STR("name", "outer");
        WISP_END();
        if (++rounds % 64 == 0)
            usleep(1); /* Keeps the trace small. */
    }
    return unused;
}

static int write_to_file(void *context, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, context) != size;
}

/* The argument says where each recording goes: "file" or "sink". */
int main(int argc, char **argv)
{
    static const char *const lists[] = {"*", "inner", "-inner"};
    pthread_t threads[2];
    CHECK(argc == 2);
    for (int i = 0; i < 2; i++)
        CHECK(!pthread_create(threads + i, NULL, record, NULL));
    for (int i = 0; i < 30; i++) {
        wisp_options options = {0};
        char path[32];
        snprintf(path, sizeof path, "%d.wisp", i);
        if (!strcmp(argv[1], "sink")) {
            options.write = write_to_file;
            CHECK(options.context = fopen(path, "w"));
        } else {
            options.path = path;
        }
        CHECK(!wisp_start(&options));
        for (int k = 0; k < 9; k++) {
            CHECK(!(k % 2 ? wisp_pause() : wisp_resume()) && !wisp_set_categories(lists[k % 3]));
            for (int until = rounds + 10; rounds < until;)
                usleep(1);
        }
        CHECK(!wisp_stop() && !(options.context && fclose(options.context)));
    }
    finished = 1;
    for (int i = 0; i < 2; i++)
        CHECK(!pthread_join(threads[i], NULL));
    return 0;
}
