/* Ten threads each allocate 10,000 blocks of random size, and free each at once.
 *
 *     wisp record --heap ./heap_churn_threads && wisp heap --by thread */
#include "sizes.h"

#include <pthread.h>
#include <stdlib.h>

static void *churn(void *first_state)
{
    uint32_t state = *(uint32_t *)first_state;
    for (int i = 0; i < BLOCKS; i++) {
        /* Volatile, or the compiler would leave out a block that nothing uses. */
        void *volatile block = malloc(random_size(&state));
        free(block);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    uint32_t states[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        states[i] = i + 1;
        if (pthread_create(threads + i, NULL, churn, states + i))
            abort();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
