/* For each line of input, records a slow span on a fiber and a slow async span. Both begin on one
 * thread and end on another. It answers with an empty line. */
#include "scenario.h"
#include "wisp.h"

#include <pthread.h>
#include <unistd.h>

enum { FIBER = 7, REQUEST = 9 };

static void *finish(void *unused)
{
    WISP_FIBER_SWITCH(FIBER);
    WISP_END();
    WISP_FIBER_SWITCH(0);
    WISP_ASYNC_END(REQUEST);
    return unused;
}

int main(void)
{
    pthread_t thread;
    while (getchar() == '\n') {
        WISP_ASYNC_BEGIN(REQUEST, "fetch");
        WISP_FIBER_SWITCH(FIBER);
        WISP_BEGIN("errand");
        WISP_FIBER_SWITCH(0);
        usleep(50000);
        CHECK(!pthread_create(&thread, NULL, finish, NULL) && !pthread_join(thread, NULL));
        CHECK(puts("") >= 0 && !fflush(stdout));
    }
    return 0;
}
