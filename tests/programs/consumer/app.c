/* A user's program, which is C and C++ for every compiler. */
#include "wisp.h"

static void step(int number)
{
    WISP_BEGIN("work");
    WISP_COUNTER("number", number);
    WISP_END();
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        step(i);
    return 0;
}
