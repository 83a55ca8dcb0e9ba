#include "wisp.h"

int main(void)
{
    WISP_SCOPE("hello");
    return 0;
}
