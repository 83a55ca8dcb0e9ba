/* Calls one small function: leaf_calls COUNT. */
#include <stdlib.h>

static volatile long sum;

static __attribute__((noinline)) void leaf(long n)
{
    sum = n;
}

int main(int count, char **words)
{
    for (long left = count > 1 ? strtol(words[1], NULL, 10) : 0; left; left--)
        leaf(left);
    return 0;
}
