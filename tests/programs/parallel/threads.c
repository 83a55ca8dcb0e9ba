/* Threads that wait for each other in every way that C has: threads SCENE */
#include "burn.h"
#include "wisp.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

static sem_t posted;
static pthread_spinlock_t spinner;
static mtx_t guard;
static cnd_t changed;
static int is_set;
static pthread_barrier_t gate;

static void run_threads(int count, void *(*routine)(void *), void (*meanwhile)(void))
{
    pthread_t threads[8];
    for (long i = 0; i < count; i++)
        pthread_create(threads + i, NULL, routine, (void *)i);
    if (meanwhile)
        meanwhile();
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *sleep_in_poll(void *unused)
{
    poll(NULL, 0, 100);
    return unused;
}

static void *sleep_for_ever(void *unused)
{
    pause();
    return unused;
}

static void *compute(void *unused)
{
    burn(50);
    return unused;
}

static void compute_100(void)
{
    burn(100);
}

static void *take_semaphore(void *unused)
{
    sem_wait(&posted);
    return compute(unused);
}

static void give_semaphore(void)
{
    burn(50);
    sem_post(&posted);
}

static void *take_spin_lock(void *unused)
{
    pthread_spin_lock(&spinner);
    burn(50);
    pthread_spin_unlock(&spinner);
    return unused;
}

static int await_change(void *unused)
{
    mtx_lock(&guard);
    while (!is_set)
        cnd_wait(&changed, &guard);
    mtx_unlock(&guard);
    compute(unused);
    return 7;
}

static int run_c11(void)
{
    thrd_t thread;
    int result = 0;
    mtx_init(&guard, mtx_plain);
    cnd_init(&changed);
    thrd_create(&thread, await_change, NULL);
    burn(25);
    mtx_lock(&guard);
    is_set = 1;
    cnd_signal(&changed);
    mtx_unlock(&guard);
    thrd_join(thread, &result);
    burn(25);
    return result != 7;
}

/* Whoever works longest, the path goes through that one, though another may arrive after it. */
static void *meet(void *number)
{
    for (int round = 0; round < 4; round++) {
        if ((long)number == round)
            burn(25);
        else
            poll(NULL, 0, 40);
        pthread_barrier_wait(&gate);
    }
    return NULL;
}

static void on_fiber(void)
{
    burn(100);
    WISP_FIBER_SWITCH(0);
}

static void *run_fiber(void *unused)
{
    static char stack[1 << 18];
    static ucontext_t home, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, on_fiber, 0);
    WISP_FIBER_SWITCH(1);
    swapcontext(&home, &fiber);
    return unused;
}

static void send_to_parent(void)
{
    if (!fork()) {
        WISP_SCOPE("produce");
        burn(50);
        WISP_SEND_SHARED("message", 7);
        return;
    }
    wait(NULL);
    WISP_SCOPE("consume");
    WISP_RECEIVE_SHARED("message", 7);
    burn(50);
}

int main(int count, char **arguments)
{
    const char *scene = count > 1 ? arguments[1] : "";
    pthread_t daemon;
    sem_init(&posted, 0, 0);
    pthread_spin_init(&spinner, 0);
    pthread_barrier_init(&gate, NULL, 4);
    if (!strcmp(scene, "sleepers")) {
        pthread_create(&daemon, NULL, sleep_for_ever, NULL);
        run_threads(4, sleep_in_poll, compute_100);
    } else if (!strcmp(scene, "crowd")) {
        run_threads(6, compute, NULL);
    } else if (!strcmp(scene, "semaphore")) {
        run_threads(1, take_semaphore, give_semaphore);
    } else if (!strcmp(scene, "spin")) {
        run_threads(2, take_spin_lock, NULL);
    } else if (!strcmp(scene, "barrier")) {
        run_threads(4, meet, NULL);
    } else if (!strcmp(scene, "fiber")) {
        run_threads(1, run_fiber, NULL);
    } else if (!strcmp(scene, "processes")) {
        send_to_parent();
    } else {
        return run_c11();
    }
    return 0;
}
