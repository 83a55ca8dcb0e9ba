/* Calls one small function: leaf_calls COUNT. */
#include <stdlib.h>

void leaf(volatile long *places, long n);

/* uftrace patches no smaller function, nor one that begins by using a global. */
__attribute__((noinline)) void leaf(volatile long *places, long n)
{
    places[1] = n;
    places[2] = n;
    places[3] = n;
    places[4] = n;
}

int main(int count, char **words)
{
    volatile long places[5];
    for (long left = count > 1 ? strtol(words[1], NULL, 10) : 0; left; left--)
        leaf(places, left);
    return 0;
}
