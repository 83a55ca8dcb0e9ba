/* The shortest traced program. Built with and without Wisp. */
#include "wisp.h"

int main(void)
{
    WISP_SCOPE("main");
    return 0;
}
