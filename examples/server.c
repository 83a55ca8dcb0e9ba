/* A server that is slow while its cores are idle, for the guide of that name. It makes its own
 * requests, and ends after a minute. It knows nothing of Wisp. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { WORKERS = 4, SPARE_THREADS = 32, SECONDS = 60 };

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
static int line[2];

/* It stands for another machine, which takes 2 ms to answer. */
static void *be_database(void *unused)
{
    for (char key; read(line[1], &key, 1) == 1;) {
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
        if (write(line[1], &key, 1) != 1)
            break;
    }
    return unused;
}

static char query_database(char key)
{
    if (write(line[0], &key, 1) != 1 || read(line[0], &key, 1) != 1)
        exit(1);
    return key;
}

static char look_up(char key)
{
    pthread_mutex_lock(&cache_lock);
    char value = query_database(key);
    pthread_mutex_unlock(&cache_lock);
    return value;
}

static void render(unsigned char value)
{
    for (volatile int row = value; row < 50000; row++)
        continue;
}

static void *handle_requests(void *unused)
{
    for (;;)
        render((unsigned char)look_up('k'));
    return unused;
}

static void *await_job(void *unused)
{
    pthread_mutex_lock(&pool_lock);
    for (;;)
        pthread_cond_wait(&has_job, &pool_lock);
    return unused;
}

static void start_threads(int count, void *(*run)(void *))
{
    for (pthread_t thread; count; count--)
        if (pthread_create(&thread, NULL, run, NULL))
            exit(1);
}

int main(void)
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, line))
        return 1;
    start_threads(1, be_database);
    start_threads(SPARE_THREADS, await_job);
    start_threads(WORKERS, handle_requests);
    sleep(SECONDS);
    return 0;
}
