/* Has no race: threads come and go, and share their counts under every kind of lock. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static long first, second;
static volatile long racing;

static void *work(void *races)
{
    pthread_barrier_wait(&barrier);
    if (races)
        racing++;
    for (int i = 0; i < 2000; i++) {
        void *volatile block = malloc(8);
        pthread_mutex_lock(&mutex);
        first++;
        pthread_cond_broadcast(&condition);
        pthread_mutex_unlock(&mutex);
        pthread_rwlock_wrlock(&rwlock);
        second++;
        pthread_rwlock_unlock(&rwlock);
        free(block);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[4];
    (void)argc;
    pthread_barrier_init(&barrier, NULL, 4);
    for (long round = 1; round <= 5; round++) {
        for (int i = 0; i < 4; i++)
            pthread_create(threads + i, NULL, work, argv[1]);
        pthread_mutex_lock(&mutex);
        while (first < round * 8000)
            pthread_cond_wait(&condition, &mutex);
        pthread_mutex_unlock(&mutex);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
    printf("%ld %ld\n", first, second);
}
