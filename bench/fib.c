/* fib N: the least that a call can do. Built with and without -finstrument-functions. */
#include <stdlib.h>

static __attribute__((noinline)) long fib(long n) /* NOLINT(misc-no-recursion) */
{
    long result = n < 2 ? n : fib(n - 1) + fib(n - 2);
    __asm__ __volatile__("" : "+r"(result)); /* Keeps both calls as calls. */
    return result;
}

int main(int count, char **arguments)
{
    return count != 2 || fib(strtol(arguments[1], NULL, 10)) < 0;
}
