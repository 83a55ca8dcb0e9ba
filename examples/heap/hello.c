/* Prints, and leaks nothing. The C library keeps a buffer for stdout, which is no leak.
 *
 *     wisp record --heap ./heap_hello && wisp heap */
#include <stdio.h>

int main(void)
{
    puts("Hello, world");
    return 0;
}
