/* An ordinary pthread program, with no word of Wisp: locks CASE. */
#include "parallel/burn.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(1)))

enum { ROUNDS = 20, CROWD = 4 };

static pthread_mutex_t hot_lock = PTHREAD_MUTEX_INITIALIZER, cold_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t gate;
static sem_t started;
static long waiter, total;

static void rest(long ms)
{
    nanosleep(&(struct timespec){0, ms * 1000000}, NULL);
}

static void announce(void)
{
    waiter = syscall(SYS_gettid);
    sem_post(&started);
}

/* Returns once the new thread is asleep on this object. */
static pthread_t start_waiter(void *(*routine)(void *), const void *object, size_t size)
{
    pthread_t thread;
    char path[64], line[256];
    REQUIRE(!pthread_create(&thread, NULL, routine, NULL));
    sem_wait(&started);
    snprintf(path, sizeof path, "/proc/self/task/%ld/syscall", waiter);
    for (unsigned long address = 0; address - (unsigned long)object >= size; rest(1)) {
        FILE *file = fopen(path, "r");
        REQUIRE(file && fgets(line, sizeof line, file));
        address = strchr(line, ' ') ? strtoul(strchr(line, ' '), NULL, 16) : 0;
        fclose(file);
    }
    return thread;
}

KEPT static void *want_mutex(void *unused)
{
    announce();
    pthread_mutex_lock(&hot_lock);
    burn(30);
    pthread_mutex_unlock(&hot_lock);
    return unused;
}

KEPT static void hold_mutex(void)
{
    pthread_mutex_lock(&hot_lock);
    pthread_t thread = start_waiter(want_mutex, &hot_lock, sizeof hot_lock);
    burn(40);
    pthread_mutex_unlock(&hot_lock);
    pthread_join(thread, NULL);
    for (int i = 0; i < 1000; i++) {
        pthread_mutex_lock(&cold_lock);
        pthread_mutex_unlock(&cold_lock);
    }
}

KEPT static void *want_table(void *unused)
{
    announce();
    pthread_rwlock_rdlock(&table_lock);
    pthread_rwlock_unlock(&table_lock);
    return unused;
}

KEPT static void hold_table(void)
{
    pthread_rwlock_wrlock(&table_lock);
    pthread_t thread = start_waiter(want_table, &table_lock, sizeof table_lock);
    pthread_rwlock_unlock(&table_lock);
    pthread_join(thread, NULL);
}

KEPT static void *await_ready(void *unused)
{
    announce();
    pthread_mutex_lock(&cold_lock);
    while (!total)
        pthread_cond_wait(&ready, &cold_lock);
    pthread_mutex_unlock(&cold_lock);
    return unused;
}

KEPT static void make_ready(void)
{
    pthread_t thread = start_waiter(await_ready, &ready, sizeof ready);
    pthread_mutex_lock(&cold_lock);
    total = 1;
    pthread_mutex_unlock(&cold_lock);
    pthread_cond_signal(&ready);
    pthread_join(thread, NULL);
}

static void in_crowd(void *(*routine)(void *))
{
    pthread_t threads[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        REQUIRE(!pthread_create(threads + i, NULL, routine, (void *)i));
    for (size_t i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
}

KEPT static void *pass_gates(void *number)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        rest(round % CROWD == (size_t)number ? 3 : 0);
        int answer = pthread_barrier_wait(&gate);
        if (answer == PTHREAD_BARRIER_SERIAL_THREAD)
            __atomic_add_fetch(&total, 1, __ATOMIC_RELAXED);
    }
    return NULL;
}

static void gates(void)
{
    pthread_barrier_init(&gate, NULL, CROWD);
    in_crowd(pass_gates);
    REQUIRE(total == ROUNDS);
}

KEPT static void *add_up(void *unused)
{
    for (int i = 0; i < 100000; i++) {
        pthread_mutex_lock(&hot_lock);
        total++;
        pthread_mutex_unlock(&hot_lock);
    }
    return unused;
}

static void storm(void)
{
    in_crowd(add_up);
    REQUIRE(total == CROWD * 100000L);
}

static void *die_holding(void *lock)
{
    pthread_mutex_lock(lock);
    pthread_exit(lock);
}

static void results(void)
{
    pthread_mutexattr_t kind;
    pthread_mutex_t lock;
    pthread_t thread;
    void *result;
    struct timespec past = {1, 0};
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&lock, &kind);
    REQUIRE(!pthread_create(&thread, NULL, die_holding, &lock));
    REQUIRE(!pthread_join(thread, &result) && result == &lock);
    errno = EDOM;
    REQUIRE(pthread_mutex_lock(&lock) == EOWNERDEAD && !pthread_mutex_consistent(&lock));
    REQUIRE(pthread_mutex_lock(&lock) == EDEADLK);
    REQUIRE(pthread_cond_timedwait(&ready, &lock, &past) == ETIMEDOUT);
    REQUIRE(pthread_cond_clockwait(&ready, &lock, CLOCK_MONOTONIC, &past) == ETIMEDOUT);
    REQUIRE(!pthread_mutex_unlock(&lock) && !pthread_mutex_lock(&hot_lock));
    REQUIRE(pthread_mutex_timedlock(&hot_lock, &past) == ETIMEDOUT);
    REQUIRE(!pthread_rwlock_rdlock(&table_lock));
    REQUIRE(pthread_rwlock_timedwrlock(&table_lock, &past) == ETIMEDOUT && errno == EDOM);
    thread = start_waiter(await_ready, &ready, sizeof ready);
    REQUIRE(!pthread_cancel(thread) && !pthread_join(thread, &result) &&
            result == PTHREAD_CANCELED);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"mutex", hold_mutex}, {"rwlock", hold_table}, {"condition", make_ready},
                 {"barrier", gates},    {"storm", storm},       {"results", results}};
    sem_init(&started, 0, 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (count > 1 && !strcmp(arguments[1], cases[i].name))
            cases[i].run();
    return 0;
}
