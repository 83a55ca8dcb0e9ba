/* KIND SIZE THREADS SPANS: records into a buffer of SIZE bytes, or through a write function that
 * refuses one call after SIZE bytes. What arrives is saved as sink.wisp. */
#include "scenario.h"
#include "wisp.h"

#include <pthread.h>

static FILE *output;
static size_t size;
static int spans;

static void *record(void *unused)
{
    WISP_SCOPE("thread");
    for (int i = 1; i < spans; i++) {
        WISP_SCOPE("span");
    }
    return unused;
}

static int take(void *context, const void *bytes, size_t count)
{
    static int inside;
    int refuses = size && (size_t)ftell(context) > size;
    WISP_SCOPE("ignored");
    CHECK(!inside++);
    if (refuses)
        size = 0;
    else
        CHECK(fwrite(bytes, 1, count, context) == count);
    inside--;
    return refuses;
}

int main(int argc, char **argv)
{
    wisp_options options = {0};
    pthread_t threads[8] = {0};
    CHECK(argc == 5 && (output = fopen("sink.wisp", "w")));
    size = strtoul(argv[2], NULL, 10);
    spans = atoi(argv[4]);
    if (!strcmp(argv[1], "buffer")) {
        /* Misaligned, and with a byte on each side that must stay as it is. */
        options.buffer = (char *)memset(malloc(size + 2), '#', size + 2) + 1;
        options.buffer_size = size;
    } else {
        options.write = take;
        options.context = output;
    }
    CHECK(!wisp_start(&options));
    for (int i = 1; i < atoi(argv[3]); i++)
        CHECK(!pthread_create(threads + i, NULL, record, NULL));
    record(NULL);
    for (int i = 1; i < atoi(argv[3]); i++)
        CHECK(!pthread_join(threads[i], NULL));
    wisp_stop();
    if (options.buffer) {
        char *bytes = options.buffer;
        CHECK(wisp_buffer_used() <= size && bytes[-1] == '#' && bytes[size] == '#');
        fwrite(bytes, 1, wisp_buffer_used(), output);
        free(bytes - 1);
    }
    CHECK(!fclose(output));
    record(NULL); /* The sink is gone, and must not be touched. */
    return 0;
}
