/* The system's clock against bracketing reads, and custom clocks that misbehave. */
#include "scenario.h"
#include "wisp.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

static char **arguments;

/* Prints the least and the most that each span can have lasted. */
static void bracket(unsigned microseconds)
{
    uint64_t before = monotonic_ns(), begun, ending;
    WISP_BEGIN("sleep");
    begun = monotonic_ns();
    usleep(microseconds);
    ending = monotonic_ns();
    WISP_END();
    printf("%" PRIu64 " %" PRIu64 "\n", ending - begun, monotonic_ns() - before);
    fflush(stdout);
}

static void sleeps(void)
{
    bracket(2000);
    bracket(50000);
    bracket(2000);
    if (arguments[0])
        raise(SIGKILL);
}

static uint64_t ticks, mask = UINT64_MAX, origin;

static uint64_t read_ticks(void *context)
{
    return *(uint64_t *)context & mask;
}

/* Counts at 100 MHz, and wraps 20 ms after the start. */
static uint64_t read_scaled(void *unused)
{
    (void)unused;
    return ((monotonic_ns() - origin) / 10 - 2000000) & mask;
}

static void start(uint64_t (*read)(void *), uint64_t rate)
{
    wisp_options options = {.clock = read, .context = &ticks, .ticks_per_second = rate};
    options.clock_bits = (uint32_t)atoi(arguments[0]);
    mask >>= 64 - options.clock_bits;
    origin = monotonic_ns();
    CHECK(!wisp_start(&options));
}

static void measured(void)
{
    start(read_scaled, 0);
    bracket(50000);
}

/* BITS RATE FIRST REPEATS STEP...: each step of the clock is a span, and all are in one more. */
static void steps(void)
{
    ticks = strtoull(arguments[2], NULL, 10);
    start(read_ticks, strtoull(arguments[1], NULL, 10));
    WISP_SCOPE("all");
    for (int left = atoi(arguments[3]); left; left--) {
        for (char **step = arguments + 4; *step; step++) {
            WISP_SCOPE("step");
            ticks += (uint64_t)atoll(*step);
        }
    }
}

int main(int argc, char **argv)
{
    arguments = argv + 2;
    SCENARIO(sleeps);
    SCENARIO(measured);
    SCENARIO(steps);
    return 2;
}
