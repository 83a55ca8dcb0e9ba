/* Plain spans and nothing else, to be measured. */
#include "rp2040.h"

#ifndef WRITE
#define WRITE NULL
#endif

enum { SPANS = 20000 };

static uint64_t buffer[2048];

static uint64_t read_clock(void *context)
{
    (void)context;
    return CLOCK;
}

int main(void)
{
    static const wisp_options options = {.buffer = buffer,
                                         .buffer_size = sizeof buffer,
                                         .write = WRITE,
                                         .clock = read_clock,
                                         .clock_bits = CLOCK_BITS,
                                         .ticks_per_second = CLOCK_HZ};
    start_systick();
    if (wisp_start(&options))
        return 1;
    NOTE_CYCLES();
    for (int i = 0; i < SPANS; i++) {
        WISP_SCOPE("scope");
        __asm__ __volatile__("" : : : "memory");
    }
    NOTE_CYCLES();
    for (int i = 0; i < SPANS; i++) {
        WISP_BEGIN("by hand");
        __asm__ __volatile__("" : : : "memory");
        WISP_END();
    }
    NOTE_CYCLES();
    return wisp_stop();
}
