/* shapes SHAPE COUNT [PATH]: makes COUNT of one thing, for growth.py and queries.py. With a path it
 * records itself, by a made-up clock, so that time grows exactly with the count. */
#include "wisp.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static uint64_t now;
static long count;

static uint64_t draw(void)
{
    static uint64_t random = 1;
    random = random * UINT64_C(6364136223846793005) + 1442695040888963407u;
    return random >> 33;
}

/* Only one thread runs at a time. */
static uint64_t read_clock(void *unused)
{
    (void)unused;
    return now += 100 + draw() % 100;
}

static wisp_site *numbered(const char *kind, long number)
{
    char name[32];
    size_t size = (size_t)snprintf(name, sizeof name, "%s%ld", kind, number);
    return wisp_site_create(name, size, __FILE__, strlen(__FILE__), (uint32_t)number + 1, NULL, 0);
}

static void work(long number)
{
    WISP_SCOPE("work");
    WISP_ARG_INT("size", number);
    WISP_SCOPE("leaf");
}

static void names(long number)
{
    wisp_begin(numbered("name", number));
    work(number);
    wisp_end();
}

static void texts(long number)
{
    char text[32];
    snprintf(text, sizeof text, "text%ld", number);
    WISP_SCOPEF("%s", text);
    WISP_ARG_STR("size", text);
    WISP_NOTE("%s", text);
    WISP_MARK("%s", text);
    work(number);
}

static void *in_thread(void *number)
{
    WISP_THREAD_NAME("thread%ld", *(long *)number);
    WISP_SCOPE("task");
    WISP_READ("datum", 0);
    work(*(long *)number);
    WISP_WRITE("datum", 0);
    return NULL;
}

static void threads(long number)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, in_thread, &number) || pthread_join(thread, NULL))
        abort();
}

/* All wait at once, and then each wakes the next. */
static void fibers(long number)
{
    WISP_FIBER_SWITCH(number + 1);
    WISP_BEGIN("task");
    names(number);
    WISP_WAIT_BEGIN("turn", number);
    for (long i = 0; number == count - 1 && i < count; i++) {
        WISP_FIBER_SWITCH(i + 1);
        WISP_WAIT_END();
        work(i);
        WISP_WAKE("turn", i + 1);
        WISP_END();
    }
    WISP_FIBER_SWITCH(0);
}

static void unwind_after_last(long number)
{
    for (long i = 0; number == count - 1 && i < count; i++)
        wisp_end();
}

static void recursion(long number)
{
    WISP_BEGIN("work");
    WISP_WAKE("turn", number);
    WISP_ALLOC("pool", 16 * (number + 1), 16);
    work(number);
    unwind_after_last(number);
}

static void depth(long number)
{
    wisp_begin(numbered("level", number));
    work(number);
    unwind_after_last(number);
}

static void frames(long number)
{
    WISP_FRAME();
    work(number);
    if (number % 20 == 0) {
        wisp_begin(numbered("hitch", number));
        now += 10000;
        wisp_end();
    }
}

static void counters(long number)
{
    WISP_COUNTER("level", number);
    wisp_counter_int(numbered("counter", number / 4), number);
    work(number);
}

/* The queue grows all the time. */
static void flows(long number)
{
    WISP_SCOPE("work");
    WISP_READ("datum", draw() % (uint64_t)(number + 1));
    WISP_WRITE("datum", number);
    WISP_SEND("queue", 0);
    if (number % 2)
        WISP_RECEIVE("queue", 0);
}

/* Half are open at once. */
static void async(long number)
{
    WISP_ASYNC_BEGIN(number + 1, "request");
    work(number);
    if (number % 2)
        WISP_ASYNC_END(number / 2 + 1);
}

static void overlaps(long number)
{
    static wisp_track *track;
    track = track ? track : wisp_track_create("device", 6);
    wisp_span_at(track, numbered("job", 0), wisp_now(), wisp_now() + 100 * (uint64_t)count);
    work(number);
}

/* Finds a cost that is the product of two counts, such as frames times open spans. */
static void mixture(long number)
{
    void (*parts[])(long) = {frames, names, threads, counters, flows, async, overlaps, fibers};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        parts[i](number);
    WISP_ALLOC("pool", 16 * (number + 1), number + 1);
}

/* The span around them is named by its text, which only the first chunk has. */
static void scopes(long number)
{
    if (number == 0)
        WISP_BEGINF("%s", "outer");
    WISP_BEGIN("work");
    WISP_END();
    if (number == count - 1)
        WISP_END();
}

/* Each is received at once, so a reader need remember none. */
static void messages(long number)
{
    (void)number;
    WISP_BEGIN("send");
    WISP_SEND("queue", 0);
    WISP_END();
    WISP_BEGIN("receive");
    WISP_RECEIVE("queue", 0);
    WISP_END();
}

/* Each fiber ends before the next begins. */
static void ended(long number)
{
    WISP_FIBER_SWITCH(number + 1);
    WISP_BEGIN("task");
    WISP_END();
    WISP_FIBER_SWITCH(0);
    WISP_FIBER_END(number + 1);
}

static void *volatile block;
static volatile int turn; /* Written after each call, which keeps the calls apart. */

/* Each bit of the path chooses between two functions. */
#define FORK(name)                                                                                 \
    static __attribute__((noinline)) void name(uint64_t path) /* NOLINT(misc-no-recursion) */      \
    {                                                                                              \
        if (path == 1)                                                                             \
            block = malloc(24);                                                                    \
        else                                                                                       \
            (path & 1 ? odd : even)(path >> 1);                                                    \
        turn = __LINE__;                                                                           \
    }

static void odd(uint64_t path), even(uint64_t path);
FORK(odd)
FORK(even)

static void allocations(long number)
{
    odd(draw() % (1 << 20) | 1 << 20);
    if (number % 2)
        free(block);
}

static void samples(long number)
{
    (void)number;
    allocations(1);
}

static void *take_lock(void *lock)
{
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    return NULL;
}

/* Each has a thread of its own, which waits for it. */
static void locks(long number)
{
    static pthread_mutex_t *all;
    pthread_t waiter;
    all = all ? all : calloc((size_t)count, sizeof(pthread_mutex_t));
    WISP_SCOPE("work");
    pthread_mutex_init(all + number, NULL);
    pthread_mutex_lock(all + number);
    if (pthread_create(&waiter, NULL, take_lock, all + number))
        abort();
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    pthread_mutex_unlock(all + number);
    pthread_join(waiter, NULL);
}

int main(int argument_count, char **arguments)
{
    static const struct {
        const char *name;
        void (*add)(long number);
    } shapes[] = {{"spans", work},      {"names", names},       {"texts", texts},
                  {"threads", threads}, {"fibers", fibers},     {"recursion", recursion},
                  {"depth", depth},     {"frames", frames},     {"counters", counters},
                  {"flows", flows},     {"async", async},       {"overlaps", overlaps},
                  {"mixture", mixture}, {"samples", samples},   {"allocations", allocations},
                  {"scopes", scopes},   {"messages", messages}, {"ended", ended},
                  {"locks", locks}};
    wisp_options options = {
        .path = arguments[argument_count - 1], .clock = read_clock, .ticks_per_second = 1000000000};
    if (argument_count < 3 || (argument_count > 3 && wisp_start(&options)))
        return 2;
    count = strtol(arguments[2], NULL, 10);
    for (size_t shape = 0; shape < sizeof shapes / sizeof *shapes; shape++) {
        if (strcmp(shapes[shape].name, arguments[1]) != 0)
            continue;
        WISP_FRAME();
        WISP_BEGIN("main");
        for (long i = 0; i < count; i++)
            shapes[shape].add(i);
        WISP_END();
        WISP_FRAME();
        return 0;
    }
    return 2;
}
