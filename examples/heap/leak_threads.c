/* Ten threads each allocate 10,000 blocks of random size, and free none.
 *
 *     wisp record --heap ./heap_leak_threads && wisp heap --by thread */
#include "sizes.h"

#include <pthread.h>
#include <stdlib.h>

static void *leak(void *first_state)
{
    uint32_t state = *(uint32_t *)first_state;
    /* Volatile, or the compiler would leave out a block that nothing uses. */
    static _Thread_local void *volatile last;
    for (int i = 0; i < BLOCKS; i++)
        last = malloc(random_size(&state));
    if (!last)
        abort();
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    uint32_t states[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        states[i] = i + 1;
        if (pthread_create(threads + i, NULL, leak, states + i))
            abort();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
