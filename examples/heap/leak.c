/* Allocates 10,000 blocks of random size, and frees none.
 *
 *     wisp record --heap ./heap_leak && wisp heap */
#include "sizes.h"

#include <stdlib.h>

int main(void)
{
    uint32_t state = 1;
    /* Volatile, or the compiler would leave out a block that nothing uses. */
    static _Thread_local void *volatile last;
    for (int i = 0; i < BLOCKS; i++)
        last = malloc(random_size(&state));
    if (!last)
        abort();
    return 0;
}
