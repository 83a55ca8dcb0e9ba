/* Records each kind of event in a chunk of its own, once plainly and once from a signal handler
 * that interrupts another event. */
#include "scenario.h"
#include "wisp.h"

#include <errno.h>
#include <signal.h>

enum { KINDS = 8, SPANS_BETWEEN = 60000 };

static volatile sig_atomic_t kind, interrupts;

static void record_kind(int unused)
{
    WISP_SCOPE("around");
    (void)unused;
    switch (kind) {
    case 0:
        WISP_ARG_INT("size", 1);
        break;
    case 1:
        WISP_NOTE("note");
        break;
    case 2:
        WISP_WORK("bytes", 1);
        break;
    case 3:
        WISP_MARK("mark");
        break;
    case 4:
        WISP_COUNTER("count", 1);
        break;
    case 5:
        WISP_FRAME();
        break;
    case 6:
        WISP_ALLOC("pool", &errno, 1);
        break;
    default:
        WISP_FREE("pool", &errno);
    }
}

static uint64_t read_clock(void *unused)
{
    static uint64_t now;
    (void)unused;
    if (interrupts) {
        interrupts = 0;
        raise(SIGUSR1);
    }
    return ++now;
}

int main(void)
{
    struct sigaction action = {.sa_handler = record_kind};
    wisp_options options = {
        .path = "trace.wisp", .clock = read_clock, .ticks_per_second = 1000000000};
    CHECK(!sigaction(SIGUSR1, &action, NULL) && !wisp_start(&options));
    for (int step = 0; step < 2 * KINDS; step++) {
        kind = step % KINDS;
        if (step < KINDS)
            record_kind(0);
        interrupts = step >= KINDS;
        for (int i = 0; i < SPANS_BETWEEN; i++) {
            WISP_SCOPE("between");
        }
    }
    return 0;
}
