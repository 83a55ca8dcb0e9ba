/* One function of each linkage, over two files and a header. */
#include "vendor/util.h"

static volatile int sink;

__attribute__((noinline)) static void hidden(void)
{
    sink += inlined(sink);
}

__attribute__((noinline)) void visible(void)
{
    hidden();
    hidden();
}

int main(void)
{
    visible();
    sink += util_sum(3);
    return 0;
}
