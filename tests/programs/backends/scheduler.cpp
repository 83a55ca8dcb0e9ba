/* Stands in for marl: it switches through marl_fiber_swap, which swap.c has, and uses the five
 * trace macros. It is compiled with `-include marl.h`. */
#include <thread>
#include <ucontext.h>

extern "C" void marl_fiber_swap(ucontext_t *from, const ucontext_t *to);

/* Each worker in turn has these, as a second scheduler gets the first one's memory. */
static ucontext_t own, fibers[2];
static char stacks[2][1 << 17];
static int worker;

static void run_fiber(int index)
{
    MARL_NAME_THREAD("Thread<%.2d> Fiber<%.2d>", worker, index + 1)
    {
        MARL_SCOPED_EVENT("task %d", index)
        MARL_SCOPED_ASYNC_EVENT(index, "blocked %d", index);
        marl_fiber_swap(&fibers[index], index ? &own : &fibers[1]);
    }
    marl_fiber_swap(&fibers[index], &own);
}

static void run_worker()
{
    MARL_NAME_THREAD("Thread<%.2d>", worker);
    MARL_SCOPED_EVENT("work");
    for (int i = 0; i < 2; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack.ss_sp = stacks[i];
        fibers[i].uc_stack.ss_size = sizeof stacks[i];
        makecontext(&fibers[i], reinterpret_cast<void (*)()>(run_fiber), 1, i);
    }
    marl_fiber_swap(&own, &fibers[0]);
    marl_fiber_swap(&own, &fibers[0]);
    marl_fiber_swap(&own, &fibers[1]);
}

int main()
{
    const char *name = "all";
    MARL_BEGIN_ASYNC_EVENT(9, "%s", "all")
    for (worker = 0; worker < 2; worker++)
        std::thread(run_worker).join();
    MARL_END_ASYNC_EVENT(9, "%s", name)
}
