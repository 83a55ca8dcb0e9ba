/* A 10 kHz handler that records, over a loop that is nearly always inside the recorder.
 * Prints how many rounds the loop and the handler finished. */
#include "scenario.h"
#include "wisp.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

static volatile long rounds, handled, wanted = 300, burst = 1;
static sigjmp_buf escape;

static void handle(int number)
{
    (void)number;
    if (handled == wanted)
        return;
    WISP_SCOPE("handler");
    for (long i = 0; i < burst; i++) {
        WISP_SCOPEF("inside %ld %s", i, "the handler");
    }
    handled++;
}

static void set_timer(void (*handler)(int), int flags, long interval)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    struct itimerval timer = {{0, interval}, {0, 100}};
    CHECK(!sigaction(SIGALRM, &action, NULL) && !setitimer(ITIMER_REAL, &timer, NULL));
}

static void loop(void)
{
    while (handled < wanted) {
        WISP_SCOPE("outer");
        WISP_BEGIN("inner");
        WISP_END();
        rounds++;
    }
    printf("%ld %ld %ld\n", rounds, handled, handled * burst);
}

static void steady(void)
{
    set_timer(handle, 0, 100);
    loop();
}

/* This stack lies above the interrupted code's, where a handler's never does otherwise. */
static void own_stack(void)
{
    char bytes[1 << 17];
    stack_t stack = {.ss_sp = bytes, .ss_size = sizeof bytes};
    CHECK(!sigaltstack(&stack, NULL));
    set_timer(handle, SA_ONSTACK, 100);
    loop();
    signal(SIGALRM, SIG_IGN);
}

static void handle_burst(int number)
{
    handle(number);
    set_timer(handle_burst, 0, 0); /* Lets the loop run between two long handlers. */
}

static void bursts(void)
{
    wanted = 12;
    burst = 20000;
    set_timer(handle_burst, 0, 0);
    loop();
}

static void jump(int number)
{
    (void)number;
    WISP_BEGIN("handler");
    WISP_END();
    siglongjmp(escape, 1);
}

static void jumps(void)
{
    wanted = getenv("JUMPS") ? atol(getenv("JUMPS")) : wanted;
    while (handled < wanted) {
        {
            WISP_SCOPE("attempt");
            if (!sigsetjmp(escape, 1)) {
                set_timer(jump, 0, 0);
                loop();
            }
            handled++;
        }
        WISP_SCOPEF("after %ld", handled);
    }
    printf("%ld %ld 0\n", rounds, handled);
}

static void record_and_die(int number)
{
    (void)number;
    WISP_MARK("handler");
    raise(SIGKILL);
}

/* The store that would publish a begin faults. */
static void amid_publishing(void)
{
    uintptr_t ticket, page = (uintptr_t)sysconf(_SC_PAGESIZE);
    signal(SIGSEGV, record_and_die);
    for (int i = 0; i <= 20000; i++) {
        if (i == 20000) {
            wispi_writer *writer = wispi_my_writer(&ticket);
            if (!writer->chunk)
                return;
            CHECK(!mprotect(writer->chunk - (uintptr_t)writer->chunk % page, page, PROT_READ));
            writer->last = wispi_cpu_ticks(); /* The slow path would fault earlier. */
        }
        WISP_SCOPE("span");
    }
}

int main(int argc, char **argv)
{
    SCENARIO(steady);
    SCENARIO(own_stack);
    SCENARIO(bursts);
    SCENARIO(jumps);
    SCENARIO(amid_publishing);
    return 2;
}
