/* Apart from scheduler.cpp, because the linker wraps only calls between files. */
#include <ucontext.h>

void marl_fiber_swap(ucontext_t *from, const ucontext_t *to)
{
    swapcontext(from, to);
}
