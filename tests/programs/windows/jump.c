/* Leaves two calls by longjmp, and then calls a function with a larger frame than theirs. */
#include "../calls/cases.h"

#include <setjmp.h>

static jmp_buf place;

CALLED void inner(void)
{
    longjmp(place, 1);
}

CALLED void outer(void)
{
    inner();
    KEEP(0);
}

int main(void)
{
    for (volatile int round = 0; round < twice; round++) {
        if (!setjmp(place))
            outer();
        big();
    }
    return 0;
}
