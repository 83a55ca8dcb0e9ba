/* A parallel compressor, traced. The main thread cuts files into blocks and queues them; workers
 * checksum, deflate and verify each one. It reports the sizes and writes no file.
 *
 *     wisp record build/examples/compress [FILE or FOLDER...] && wisp report */
#define WISP_IMPLEMENTATION
#include "wisp.h"

#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK_SIZE = 128 * 1024, QUEUE_SIZE = 8, MOST_WORKERS = 64, LEVEL = 6 };

typedef struct block {
    size_t size;
    unsigned char bytes[BLOCK_SIZE];
} block;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_block, has_room;
    block *blocks[QUEUE_SIZE];
    size_t first, count;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER,
           .has_block = PTHREAD_COND_INITIALIZER,
           .has_room = PTHREAD_COND_INITIALIZER};

static atomic_ullong bytes_in, bytes_out;
static atomic_int failures;
static unsigned long files;

static void *allocate(size_t size)
{
    void *bytes = malloc(size);
    if (!bytes) {
        perror("compress");
        exit(1);
    }
    return bytes;
}

static void complain(const char *what, const char *why)
{
    fprintf(stderr, "compress: %s: %s\n", what, why);
    failures++;
}

#define WISP_CATEGORY "queue"

/* NULL tells one worker to finish. */
static void push(block *item)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.count == QUEUE_SIZE) {
        WISP_WAIT_BEGIN("wait for room", &queue);
        pthread_cond_wait(&queue.has_room, &queue.lock);
        WISP_WAIT_END();
    }
    queue.blocks[(queue.first + queue.count++) % QUEUE_SIZE] = item;
    WISP_COUNTER("queued blocks", queue.count);
    WISP_SEND("blocks", &queue);
    WISP_WAKE("wait for a block", &queue);
    pthread_cond_signal(&queue.has_block);
    pthread_mutex_unlock(&queue.lock);
}

static block *pop(void)
{
    pthread_mutex_lock(&queue.lock);
    while (!queue.count) {
        WISP_WAIT_BEGIN("wait for a block", &queue);
        pthread_cond_wait(&queue.has_block, &queue.lock);
        WISP_WAIT_END();
    }
    block *item = queue.blocks[queue.first++ % QUEUE_SIZE];
    queue.count--;
    WISP_COUNTER("queued blocks", queue.count);
    WISP_RECEIVE("blocks", &queue); /* No span is open, so this goes to the next one. */
    WISP_WAKE("wait for room", &queue);
    pthread_cond_signal(&queue.has_room);
    pthread_mutex_unlock(&queue.lock);
    return item;
}

#undef WISP_CATEGORY
#define WISP_CATEGORY "zlib"

static uLong checksum(const unsigned char *bytes, size_t size)
{
    WISP_FUNC();
    WISP_WORK("bytes", size);
    return crc32(0, bytes, (uInt)size);
}

static void process(const block *item, unsigned char *packed, unsigned char *unpacked)
{
    WISP_SCOPE("block");
    uLongf packed_size = compressBound(BLOCK_SIZE), unpacked_size = BLOCK_SIZE;

    WISP_BEGIN("deflate");
    int result = compress2(packed, &packed_size, item->bytes, item->size, LEVEL);
    WISP_WORK("bytes", item->size);
    WISP_ARG_FLOAT("ratio", (double)item->size / (double)packed_size);
    WISP_END();

    WISP_BEGIN("inflate");
    if (result == Z_OK)
        result = uncompress(unpacked, &unpacked_size, packed, packed_size);
    WISP_WORK("bytes", item->size);
    WISP_END();

    if (result != Z_OK || checksum(unpacked, unpacked_size) != checksum(item->bytes, item->size))
        complain("a block", "it did not survive the round trip");
    bytes_in += item->size;
    bytes_out += packed_size;
}

#undef WISP_CATEGORY

static void *work(void *number)
{
    WISP_THREAD_NAME("worker %d", *(int *)number);
    WISP_THREAD_ORDER(*(int *)number);
    unsigned char *packed = allocate(compressBound(BLOCK_SIZE)), *unpacked = allocate(BLOCK_SIZE);
    for (block *item; (item = pop()); free(item))
        process(item, packed, unpacked);
    free(packed);
    free(unpacked);
    return NULL;
}

static block *read_block(FILE *file)
{
    WISP_SCOPE("read");
    block *item = allocate(sizeof *item);
    item->size = fread(item->bytes, 1, BLOCK_SIZE, file);
    WISP_WORK("bytes", item->size);
    return item;
}

static void queue_file(const char *path)
{
    WISP_SCOPE("file");
    WISP_ARG_STR("path", path);
    FILE *file = fopen(path, "rb");
    if (!file) {
        complain(path, strerror(errno));
        return;
    }
    while (!feof(file) && !ferror(file))
        push(read_block(file));
    if (ferror(file))
        complain(path, "it could not be read");
    fclose(file);
    files++;
}

static int visit(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)place;
    if (kind == FTW_DNR)
        complain(path, "the folder could not be read");
    else if (kind == FTW_F && S_ISREG(status->st_mode))
        queue_file(path);
    return 0;
}

static void queue_path(const char *path)
{
    if (nftw(path, visit, 16, 0))
        complain(path, strerror(errno));
}

int main(int count, char **arguments)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    int workers = cores < 2 ? 2 : cores > MOST_WORKERS ? MOST_WORKERS : (int)cores;
    pthread_t threads[MOST_WORKERS];
    int numbers[MOST_WORKERS];
    WISP_THREAD_NAME("reader");
    WISP_INFO("zlib", "%s, level %d", zlibVersion(), LEVEL);

    for (int i = 0; i < workers; i++) {
        numbers[i] = i + 1;
        if (pthread_create(threads + i, NULL, work, numbers + i)) {
            complain("a worker", "it could not be started");
            return 1;
        }
    }
    if (count == 1)
        queue_path(DEFAULT_INPUT);
    for (int i = 1; i < count; i++)
        queue_path(arguments[i]);
    WISP_MARK("all %lu files are queued", files);
    for (int i = 0; i < workers; i++)
        push(NULL);
    for (int i = 0; i < workers; i++)
        pthread_join(threads[i], NULL);

    printf("%lu files, %llu bytes, compressed to %llu on %d threads\n", files,
           (unsigned long long)bytes_in, (unsigned long long)bytes_out, workers);
    return failures != 0;
}
