/* Calls that are left by JUMP, or by the end of the thread or process. */
#include "cases.h"

#include <pthread.h>
#include <setjmp.h>

#ifndef JUMP
#define JUMP longjmp
#define SET(buffer) setjmp(buffer)
#endif

static sigjmp_buf back, further;

CALLED void jumper(void)
{
    JUMP(back, 1);
}
CALLED void middle(void)
{
    jumper();
    leaf();
}
INLINED void inner(void)
{
    jumper();
}
INLINED void outer(void)
{
    inner();
}
INLINED void after(void)
{
    leaf();
}

CALLED void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    else
        jumper();
    KEEP(0);
}

CALLED void plain(void)
{
    if (!SET(back))
        middle();
    leaf();
}
CALLED void then_return(void)
{
    if (!SET(back))
        middle();
}
CALLED void then_big(void)
{
    if (!SET(back))
        middle();
    big();
}
CALLED void then_inlined(void)
{
    if (!SET(back))
        middle();
    after();
}
CALLED void from_inlined(void)
{
    if (!SET(back))
        outer();
    leaf();
}
CALLED void from_recursion(void)
{
    if (!SET(back))
        descend(twice);
    leaf();
}

CALLED void again(void)
{
    for (volatile int i = 0; i <= twice; i++)
        if (!SET(back))
            middle();
}

CALLED void again_inlined(void)
{
    for (volatile int i = 0; i <= twice; i++)
        if (!SET(back))
            outer();
}

/* One call site reaches functions with frames of several sizes. */
CALLED void by_pointer(void)
{
    static void (*volatile const steps[])(void) = {jumper, big, middle, leaf, jumper, leaf};
    for (volatile int i = 0; i < 3 * twice; i++)
        if (!SET(back))
            steps[i]();
}

CALLED void level(int number)
{
    if (number == 1) {
        if (SET(back))
            return;
    }
    if (number < 3)
        level(number + 1);
    else
        jumper();
    leaf();
}

CALLED void into_recursion(void)
{
    level(0);
}

CALLED void relay(void)
{
    if (!SET(back))
        middle();
    JUMP(further, 1);
}
CALLED void relayed(void)
{
    if (!SET(further))
        relay();
    leaf();
}

CALLED void then_array(void)
{
    if (!SET(back))
        middle();
    char array[4096 * twice];
    KEEP(array);
    leaf();
}

CALLED void end_thread(void)
{
    pthread_exit(NULL);
}
CALLED void *worker(void *unused)
{
    leaf();
    end_thread();
    return unused;
}

CALLED void thread_exit(void)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, worker, NULL) && !pthread_join(thread, NULL));
    leaf();
}

CALLED void farewell(void)
{
    leaf();
}
CALLED void end_process(void)
{
    exit(0);
}
CALLED void process_exit(void)
{
    CHECK(!atexit(farewell));
    end_process();
}

UNTRACED int main(int argc, char **argv)
{
    /* The second time, every hook is known. */
    for (int round = 0; round < twice; round++) {
        CASE(plain);
        CASE(then_return);
        CASE(then_big);
        CASE(then_inlined);
        CASE(then_array);
        CASE(from_inlined);
        CASE(from_recursion);
        CASE(into_recursion);
        CASE(again);
        CASE(again_inlined);
        CASE(by_pointer);
        CASE(relayed);
        CASE(thread_exit);
        CASE(process_exit);
    }
    return 0;
}
