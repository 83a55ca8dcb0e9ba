/* Calls back through a function that it does not export, and whose name the build gives. */
#ifndef HIDDEN
#define HIDDEN hidden
#endif

static volatile int calls;

static __attribute__((noinline)) void HIDDEN(void (*callback)(void))
{
    callback();
    calls++;
    callback();
    calls++;
}

void enter_library(void (*callback)(void))
{
    HIDDEN(callback);
    calls++;
}
