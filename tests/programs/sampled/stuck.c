/* A server that hangs in locks of its own making, as PostgreSQL's and Python's are. */
#include "burning.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

static volatile int sink;

static APART void await_latch(void)
{
    sink += epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
}

static APART void acquire_table_lock(void)
{
    await_latch();
    sink++;
}

static APART void *update(void *unused)
{
    acquire_table_lock();
    sink++;
    return unused;
}

static APART void *await_job(void *unused)
{
    await_latch();
    sink--;
    return unused;
}

static APART void take_lock(void)
{
    sem_t lock;
    sink += sem_init(&lock, 0, 0) || sem_wait(&lock);
}

static APART void *contend(void *unused)
{
    take_lock();
    sink++;
    return unused;
}

static APART void await_client(void)
{
    struct sockaddr_un door = {AF_UNIX, "door"};
    struct pollfd only = {.fd = socket(AF_UNIX, SOCK_STREAM, 0), .events = POLLIN};
    CHECK(!bind(only.fd, (struct sockaddr *)&door, sizeof door) && !listen(only.fd, 1));
    CHECK(puts("ready") >= 0 && !fflush(stdout));
    sink += poll(&only, 1, -1);
}

int main(void)
{
    void *(*const jobs[])(void *) = {update, await_job, contend};
    pthread_t thread;
    for (int i = 0; i < 6; i++)
        CHECK(!pthread_create(&thread, NULL, jobs[i / 2], NULL));
    await_client();
    return 3;
}
