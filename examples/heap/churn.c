/* Allocates 10,000 blocks of random size, and frees each at once.
 *
 *     wisp record --heap ./heap_churn && wisp heap --by size */
#include "sizes.h"

#include <stdlib.h>

int main(void)
{
    uint32_t state = 1;
    for (int i = 0; i < BLOCKS; i++) {
        /* Volatile, or the compiler would leave out a block that nothing uses. */
        void *volatile block = malloc(random_size(&state));
        free(block);
    }
    return 0;
}
