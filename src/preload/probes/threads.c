/* Follows threads from start to end: so that each has a span that holds its
 * work, tied to the threads that started and joined it. */
#include "preload/bridge.h"
#include "preload/probes/processes.h"
#include "preload/probes/std_thread.h"
#include "preload/probes/unseen_waits.h"
#include "preload/probes/waiters.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>

typedef void *thread_routine(void *argument);

/* What a new thread is to run. It takes this and frees it at once. */
typedef struct launch {
    uint32_t is_taken, number;
    thread_routine *routine;
    void *argument;
    uintptr_t named_after;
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

void end_thread_span(void)
{
    end_probed_span(span_token);
    span_token = WISPI_TOKEN_NONE;
}

static void end_thread(void *unused)
{
    (void)unused;
    record_wake(JOIN, (uintptr_t)pthread_self(), NULL, 0);
    end_thread_span();
}

/* It ends in a tail call, so that it is in no stack. */
static void *run_thread(void *context)
{
    launch *entry = context;
    thread_routine *routine = entry->routine;
    void *argument = entry->argument;
    uint32_t number = entry->number;
    uintptr_t named_after = entry->named_after;
    WISPI_RELEASE(&entry->is_taken, 0u);
    pthread_setspecific(end_key, launches);
    end_probed_span(begin_wait(THREAD_START, number, NULL, NULL));
    span_token = begin_thread_span(named_after);
    return routine(argument);
}

static void make_end_key(void)
{
    has_end_key = !pthread_key_create(&end_key, end_thread);
}

static bool follows_threads(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return is_probing(WISPI_PROBE_LOCKS) && !is_in_runtime() &&
           !pthread_once(&once, make_end_key) && has_end_key;
}

static launch *prepare_launch(thread_routine *routine, void *argument,
                              const frame_registers *caller)
{
    launch *entry = take_launch();
    entry->routine = routine;
    entry->argument = argument;
    entry->named_after = function_of_thread((uintptr_t)routine, argument);
    record_wake(THREAD_START, entry->number, caller, 0);
    return entry;
}

/* Takes what the call that starts the thread returned. */
static int finish_launch(launch *entry, int error)
{
    if (error)
        WISPI_RELEASE(&entry->is_taken, 0u);
    return error;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            thread_routine *routine, void *argument)
{
    __typeof__(&pthread_create) next = NEXT(pthread_create);
    if (!follows_threads())
        return next(thread, attributes, routine, argument);
    launch *entry = prepare_launch(routine, argument, CALLER);
    return finish_launch(entry, next(thread, attributes, run_thread, entry));
}

static void end_join(void *token)
{
    end_probed_span(*(uint32_t *)token);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): this is a name. */
#define JOINING(name, parameters, ...)                                                             \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        if (!is_probing(WISPI_PROBE_LOCKS) || is_in_runtime())                                     \
            return NEXT(name)(__VA_ARGS__);                                                        \
        uint32_t token = begin_wait(JOIN, (uintptr_t)thread, NULL, CALLER);                        \
        int error;                                                                                 \
        pthread_cleanup_push(end_join, &token);                                                    \
        error = NEXT(name)(__VA_ARGS__);                                                           \
        pthread_cleanup_pop(true);                                                                 \
        return error;                                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

JOINING(pthread_join, (pthread_t thread, void **result), thread, result)
JOINING(pthread_timedjoin_np, (pthread_t thread, void **result, const struct timespec *until),
        thread, result, until)

#ifdef HAS_C11_THREADS
#include <threads.h>

/* Either kind of routine gives its result in the same register, which run_thread passes on. */
EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    __typeof__(&thrd_create) next = NEXT(thrd_create);
    if (!follows_threads())
        return next(thread, routine, argument);
    launch *entry = prepare_launch((thread_routine *)(any_function *)routine, argument, CALLER);
    return finish_launch(entry, next(thread, (thrd_start_t)(any_function *)run_thread, entry));
}

JOINING(thrd_join, (thrd_t thread, int *result), thread, result)
#endif

/* The waits of the programs that launch an MPI job would only bury those of its ranks. */
static bool is_launcher(void)
{
    static const char *const starts[] = {"mpirun", "mpiexec", "hydra_pmi", "orterun",
                                         "orted",  "prte",    "srun"};
    bool is_named_so = false;
    for (size_t i = 0; i < WISPI_COUNT(starts); i++)
        is_named_so |= !strncmp(program_invocation_short_name, starts[i], strlen(starts[i]));
    return is_named_so && !next_exporter("PMPI_Init");
}

void begin_main_span(void)
{
    pthread_setspecific(end_key, launches); /* It may leave by pthread_exit. */
    span_token = begin_thread_span(0);
}

__attribute__((constructor)) static void begin_main_thread(void)
{
    if (is_probing(WISPI_PROBE_MPI) && is_launcher()) {
        WISPI_STORE(&known_probes, known_probes & ~(uint32_t)WISPI_PROBE_LOCKS);
        begin_process(true);
    }
    if (!follows_threads())
        return;
    begin_process(false);
    begin_main_span();
    note_unseen_waits();
}

/* On whichever thread calls exit. */
__attribute__((destructor)) static void end_last_thread(void)
{
    if (is_probing(WISPI_PROBE_LOCKS))
        note_unseen_waits();
    end_process();
    end_thread_span();
}
