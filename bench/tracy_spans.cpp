/* tracy_spans COUNT: the loop of spans.c, for Tracy, whose C++ macros are its fastest.
 * The client listens and broadcasts, so only peers.py should run this. */
#include <tracy/Tracy.hpp>

#include <cstdlib>
#include <unistd.h>

int main(int count, char **arguments)
{
    long turns = count > 1 ? strtol(arguments[1], nullptr, 10) : 0;
    while (!TracyIsConnected) /* Or else its queue could only grow. */
        usleep(10000);
    for (long i = 0; i < turns; i++) {
        ZoneScopedN("span");
        __asm__ __volatile__("" : : : "memory");
    }
    return 0;
}
