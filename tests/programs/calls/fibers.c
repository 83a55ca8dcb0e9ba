/* Real ucontext fibers, which move between threads. It works with and without traced calls. */
#include "cases.h"
#include "wisp.h"

#include <pthread.h>
#include <setjmp.h>
#include <ucontext.h>

enum { FIBERS = 4, LAPS = 5, STACK = 1 << 17 };

typedef struct fiber {
    ucontext_t context, home;
    char stack[STACK];
} fiber;

static fiber fibers[FIBERS];

CALLED void yield(fiber *self)
{
    WISP_FIBER_SWITCH(0);
    swapcontext(&self->context, &self->home);
}

CALLED void resume(fiber *next)
{
    WISP_FIBER_SWITCH(next);
    swapcontext(&next->home, &next->context);
}

CALLED void jump(jmp_buf target)
{
    longjmp(target, 1);
}

CALLED void step(fiber *self)
{
    WISP_SCOPE("lap");
    leaf();
    yield(self);
    leaf();
}

CALLED void body(int number)
{
    jmp_buf target;
    for (int lap = 0; lap < LAPS; lap++)
        step(fibers + number);
    if (!setjmp(target))
        jump(target);
    big();
    WISP_FIBER_END(fibers + number);
    yield(fibers + number);
}

CALLED void *worker(void *unused)
{
    WISP_THREAD_NAME("worker");
    for (int i = 0; i < FIBERS; i++)
        resume(fibers + i);
    return unused;
}

UNTRACED static void make(int number)
{
    fiber *made = fibers + number;
    getcontext(&made->context);
    made->context.uc_stack = (stack_t){.ss_sp = made->stack, .ss_size = STACK};
    makecontext(&made->context, (void (*)(void))body, 1, number);
    WISP_FIBER_NAME(made, "f%d", number);
}

UNTRACED int main(void)
{
    pthread_t thread;
    for (int i = 0; i < FIBERS; i++)
        make(i);
    for (int lap = 0; lap <= LAPS; lap++)
        CHECK(!pthread_create(&thread, NULL, worker, NULL) && !pthread_join(thread, NULL));
    return 0;
}
