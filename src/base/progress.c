#include "base/progress.h"

#include "base/status.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { QUIET_MS = 250, REDRAW_MS = 100 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    const char *activity; /* NULL if there is nothing to show. */
    uint64_t done, total, due_ms;
    bool shown;
} progress;

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void progress_begin(const char *activity, uint64_t total)
{
    if (is_current_quiet())
        return;
    pthread_mutex_lock(&lock);
    progress.activity = isatty(STDERR_FILENO) && total ? activity : NULL;
    progress.done = 0;
    progress.total = total;
    progress.due_ms = now_ms() + QUIET_MS;
    pthread_mutex_unlock(&lock);
}

void progress_add(uint64_t amount)
{
    if (is_current_quiet())
        return;
    pthread_mutex_lock(&lock);
    progress.done += amount;
    if (progress.activity && now_ms() >= progress.due_ms) {
        double share = (double)progress.done / (double)progress.total;
        fprintf(stderr, "\r%s %.0f%%\033[K", progress.activity, share < 1 ? 100 * share : 100);
        progress.due_ms = now_ms() + REDRAW_MS;
        progress.shown = true;
    }
    pthread_mutex_unlock(&lock);
}

void progress_end(void)
{
    if (is_current_quiet())
        return;
    pthread_mutex_lock(&lock);
    if (progress.shown)
        fputs("\r\033[K", stderr);
    progress.shown = false;
    progress.activity = NULL;
    pthread_mutex_unlock(&lock);
}
