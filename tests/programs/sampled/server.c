/* A server with an idle pool, and a worker that waits in known ways for known times. It says
 * "ready", serves until its input ends, and then prints each kind of wait's microseconds.
 *
 *     server IDLE_THREADS
 *
 * A line of input has it start a thread and a process that spin for a while. */
#include "burning.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER,
                       table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static int ends[2], is_over;
static long napped, slept, locked, fetched;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a statement. */
#define TIMED(sum, call)                                                                           \
    ((sum) -= us_on(CLOCK_MONOTONIC), (void)(call), (sum) += us_on(CLOCK_MONOTONIC))

static APART void *await_work(void *unused)
{
    pthread_mutex_lock(&pool_lock);
    for (;;)
        pthread_cond_wait(&has_work, &pool_lock);
    return unused;
}

static APART void *answer(void *unused)
{
    char byte;
    while (read(ends[1], &byte, 1) == 1) {
        usleep(3000);
        pthread_mutex_lock(&table_lock);
        CHECK(write(ends[1], &byte, 1) == 1);
        usleep(6000);
        pthread_mutex_unlock(&table_lock);
    }
    return unused;
}

static APART void nap(void)
{
    TIMED(napped, usleep(300));
}

static APART void back_off(void)
{
    TIMED(slept, usleep(4000));
}

static APART void fetch(void)
{
    char byte = 0;
    CHECK(write(ends[0], &byte, 1) == 1);
    TIMED(fetched, read(ends[0], &byte, 1) == 1);
}

static APART void update_table(void)
{
    TIMED(locked, pthread_mutex_lock(&table_lock));
    pthread_mutex_unlock(&table_lock);
}

static APART void compute(void)
{
    BURN(300);
}

static APART void *serve(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
        for (int i = 0; i < 8; i++) {
            compute();
            nap();
        }
        back_off();
        fetch();
        update_table();
    }
    return unused;
}

static APART void *late_thread(void *unused)
{
    BURN(200000);
    return unused;
}

static APART void late_process(void)
{
    BURN(200000);
    _exit(0);
}

static int connect_to_self(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *any = (struct sockaddr *)&address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(listener, any, sizeof address) && !listen(listener, 1));
    CHECK(!getsockname(listener, any, &(socklen_t){sizeof address}));
    CHECK(!connect(ends[0] = socket(AF_INET, SOCK_STREAM, 0), any, sizeof address));
    ends[1] = accept(listener, NULL, NULL);
    return ntohs(address.sin_port);
}

int main(int count, char **words)
{
    pthread_t worker, other;
    int port = connect_to_self();
    for (long left = count > 1 ? strtol(words[1], NULL, 10) : 0; left; left--)
        CHECK(!pthread_create(&other, NULL, await_work, NULL));
    CHECK(!pthread_create(&other, NULL, answer, NULL) &&
          !pthread_create(&worker, NULL, serve, NULL));
    for (printf("ready %d\n", port); !fflush(stdout) && getchar() != EOF; puts("")) {
        if (!fork())
            late_process();
        CHECK(!pthread_create(&other, NULL, late_thread, NULL) && !pthread_join(other, NULL));
        wait(NULL);
    }
    __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
    pthread_join(worker, NULL);
    printf("nap %ld back_off %ld fetch %ld update_table %ld\n", napped, slept, fetched, locked);
    return 3;
}
