/* Follows threads from start to end: so that each has a span that holds its
 * work, tied to the threads that started and joined it. */
#include "preload/bridge.h"
#include "preload/probe.h"

#include <pthread.h>
#include <sched.h>

typedef void *thread_routine(void *argument);

/* What a new thread is to run. It takes this and frees it at once. */
typedef struct launch {
    uint32_t is_taken, number;
    thread_routine *routine;
    void *argument;
} launch;

static launch launches[1024];
static uint32_t launched;
static pthread_key_t end_key;
static bool has_end_key;
static WISPI_THREAD_LOCAL uint32_t span_token;

static launch *take_launch(void)
{
    for (;;) {
        uint32_t number = WISPI_ADD(&launched, 1u);
        launch *entry = launches + number % WISPI_COUNT(launches);
        if (!WISPI_SWAP(&entry->is_taken, 1u)) {
            entry->number = number;
            return entry;
        }
        if (try_system_calls()) {
            sched_yield();
            end_system_calls();
        }
    }
}

static void end_span(void)
{
    end_probed_span(span_token);
    span_token = WISPI_TOKEN_NONE;
}

static void end_thread(void *unused)
{
    (void)unused;
    record_wake(JOIN, (uintptr_t)pthread_self(), NULL);
    end_span();
}

/* It ends in a tail call, so that it is in no stack. */
static void *run_thread(void *context)
{
    launch *entry = context;
    thread_routine *routine = entry->routine;
    void *argument = entry->argument;
    uint32_t number = entry->number;
    WISPI_RELEASE(&entry->is_taken, 0u);
    pthread_setspecific(end_key, launches);
    end_probed_span(begin_wait(THREAD_START, number, NULL, NULL));
    span_token = begin_thread_span((uintptr_t)routine);
    return routine(argument);
}

static void make_end_key(void)
{
    has_end_key = !pthread_key_create(&end_key, end_thread);
}

static bool follows_threads(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return is_probing(WISPI_PROBE_LOCKS) && !pthread_once(&once, make_end_key) && has_end_key;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            thread_routine *routine, void *argument)
{
    __typeof__(&pthread_create) next = NEXT(pthread_create);
    if (!follows_threads())
        return next(thread, attributes, routine, argument);
    launch *entry = take_launch();
    entry->routine = routine;
    entry->argument = argument;
    record_wake(THREAD_START, entry->number, CALLER);
    int error = next(thread, attributes, run_thread, entry);
    if (error)
        WISPI_RELEASE(&entry->is_taken, 0u);
    return error;
}

static void end_join(void *token)
{
    end_probed_span(*(uint32_t *)token);
}

EXPORTED int pthread_join(pthread_t thread, void **result)
{
    if (!is_probing(WISPI_PROBE_LOCKS))
        return NEXT(pthread_join)(thread, result);
    uint32_t token = begin_wait(JOIN, (uintptr_t)thread, NULL, CALLER);
    int error;
    pthread_cleanup_push(end_join, &token);
    error = NEXT(pthread_join)(thread, result);
    pthread_cleanup_pop(true);
    return error;
}

__attribute__((constructor)) static void begin_main_thread(void)
{
    if (!follows_threads())
        return;
    pthread_setspecific(end_key, launches); /* It may leave by pthread_exit. */
    span_token = begin_thread_span(0);
}

/* On whichever thread calls exit. */
__attribute__((destructor)) static void end_last_thread(void)
{
    end_span();
}
