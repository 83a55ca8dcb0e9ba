/* Records dependent tasks: tasks COUNT. Each reads two of the tasks before it, and writes a datum.
 */
#include "wisp.h"

#include <stdlib.h>

enum { DATA = 4096 };

int main(int count, char **arguments)
{
    long tasks = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    uint64_t random = 1;
    WISP_SCOPE("main");
    for (long i = 0; i < tasks; i++) {
        WISP_SCOPE("task");
        random = random * UINT64_C(6364136223846793005) + 1;
        WISP_READ("datum", (i + DATA - 1) % DATA);
        WISP_READ("datum", (random >> 40) % DATA);
        WISP_WRITE("datum", i % DATA);
    }
    return 0;
}
