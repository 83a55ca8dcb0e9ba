/* Records more flows or fibers than a script could in good time, with exact times.
 *
 *     many_flows PATH messages|tasks|chain|fibers COUNT
 *
 * Number N, from 1, begins at 100 N ns. tests/reader/test_flat_memory.py has a model of each. */
#include "wisp.h"

#include <stdlib.h>
#include <string.h>

static uint64_t now;

static uint64_t read_clock(void *context)
{
    (void)context;
    return now;
}

static void pass_message(uint64_t number)
{
    (void)number;
    {
        WISP_SCOPE("send");
        WISP_SEND("queue", 1);
        now += 10;
    }
    now += 10;
    WISP_SCOPE("receive");
    WISP_RECEIVE("queue", 1);
    now += 10;
}

/* Keys are distinct, and in no order. */
static uint64_t key_of(uint64_t number)
{
    return number * UINT64_C(0x9e3779b97f4a7c15);
}

static void run_task(uint64_t number)
{
    WISP_SCOPE("task");
    WISP_READ("near", number - 2);
    WISP_READ("far", key_of(number / 2));
    now += 1 + number * number % 89;
    WISP_WRITE("near", number);
    WISP_WRITE("far", key_of(number));
}

static void run_link(uint64_t number)
{
    WISP_SCOPE("task");
    (void)number;
    WISP_READ("last", 0);
    now++;
    WISP_WRITE("last", 0);
}

static void run_fiber(uint64_t number)
{
    wisp_fiber_switch(number);
    {
        WISP_SCOPE("job");
        now += 10;
    }
    wisp_fiber_switch(0);
    wisp_fiber_end(number);
}

int main(int count, char **arguments)
{
    if (count != 4)
        return 1;
    wisp_options options = {
        .path = arguments[1], .clock = read_clock, .ticks_per_second = 1000000000};
    void (*step)(uint64_t) = !strcmp(arguments[2], "messages") ? pass_message
                             : !strcmp(arguments[2], "tasks")  ? run_task
                             : !strcmp(arguments[2], "chain")  ? run_link
                                                               : run_fiber;
    if (wisp_start(&options))
        return 1;
    for (uint64_t number = 1, last = strtoull(arguments[3], NULL, 10); number <= last; number++) {
        now = 100 * number;
        step(number);
    }
    return 0;
}
