/* One span that is named by its text, around enough short ones to fill over 512 chunks. */
#include "wisp.h"

int main(void)
{
    WISP_SCOPEF("%s", "level1");
    for (int i = 0; i < 8000000; i++) {
        WISP_SCOPE("inner");
    }
    return 0;
}
