/* A plug-in with more thread-local data than the loader keeps in reserve. */
#include "wisp.h"

#ifndef SCRATCH
#define SCRATCH 65536
#endif

#pragma GCC visibility push(default)

_Thread_local char scratch[SCRATCH];

void work(void)
{
    WISP_SCOPE("work");
    WISP_BEGINF("step %d", 1);
    WISP_END();
}

void begin(void)
{
    WISP_BEGIN("open");
}

void end(void)
{
    WISP_END();
}

#pragma GCC visibility pop
