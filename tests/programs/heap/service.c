/* Serves for so many milliseconds, or with none until its input ends. It leaks, caches and churns.
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SEPARATE __attribute__((noinline))

static void *volatile last, *volatile journal, *volatile cache[200], *volatile recent[64];
static volatile int is_ending;

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): these leaks are the subject. */
static SEPARATE void *xmalloc(size_t size)
{
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

static SEPARATE void *get_memory(size_t size)
{
    return memset(xmalloc(size), 0, size);
}

static SEPARATE void lose_request(void)
{
    last = xmalloc(1000);
    last = NULL;
}

static SEPARATE void add_to_journal(void)
{
    void **entry = get_memory(300);
    *entry = journal;
    journal = entry;
}

static SEPARATE void fill_cache(unsigned turn)
{
    for (unsigned i = 20 * turn; i < 20 * turn + 20 && i < 200; i++)
        cache[i] = xmalloc(50000);
}

static SEPARATE void churn(unsigned turn)
{
    free(recent[turn % 64]);
    recent[turn % 64] = xmalloc(100 + turn * 2654435761u % 9000);
}

static void *hammer(void *unused)
{
    for (size_t turn = 0; !is_ending; turn++) {
        char *volatile block = malloc(turn % 5000 + 1);
        block = realloc(block, turn % 300000 + 1);
        free(block);
    }
    return unused;
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int count, char **words)
{
    double start = now_ms(), duration = count > 1 ? strtod(words[1], NULL) : 0;
    pthread_t threads[3];
    for (int i = 0; count > 2 && i < 3; i++)
        pthread_create(threads + i, NULL, hammer, NULL);
    puts("ready");
    fflush(stdout);
    for (unsigned turn = 0; duration == 0 || turn < duration; turn++) {
        if (poll(&(struct pollfd){duration > 0 ? -1 : 0, POLLIN, 0}, 1, now_ms() - start < turn))
            break;
        lose_request();
        add_to_journal();
        fill_cache(turn);
        churn(turn);
        while (now_ms() - start < turn)
            poll(NULL, 0, 1);
    }
    is_ending = 1;
    for (int i = 0; count > 2 && i < 3; i++)
        pthread_join(threads[i], NULL);
    return 3;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
