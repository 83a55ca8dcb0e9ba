/* Records a million spans a second, in a thousand bursts: steady SECONDS. */
#include "wisp.h"

#include <stdlib.h>
#include <time.h>

int main(int count, char **arguments)
{
    long bursts = count > 1 ? 1000 * strtol(arguments[1], NULL, 10) : 0;
    WISP_SCOPE("main");
    uint64_t due = wisp_now();
    for (long burst = 0; burst < bursts; burst++) {
        WISP_BEGIN("burst");
        for (int i = 1; i < 1000; i++) {
            WISP_SCOPE("step");
        }
        WISP_END();
        for (due += 1000000; wisp_now() < due;)
            nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    }
    return 0;
}
