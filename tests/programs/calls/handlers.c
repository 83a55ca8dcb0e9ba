/* A traced signal handler at 10 kHz. Prints how often it ran, and how often the work did. */
#include "cases.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

enum { SIGNALS = 500, STACK_SIZE = 1 << 17 };

static volatile sig_atomic_t handled, jumps;
static volatile long worked;
static sigjmp_buf back;

CALLED void in_handler(void)
{
    handled++;
    if (jumps)
        siglongjmp(back, 1);
}
CALLED void handler(int number)
{
    (void)number;
    in_handler();
}
INLINED void step(void)
{
    leaf();
}
CALLED void work(void)
{
    step();
    worked++;
}

UNTRACED static void mask(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    sigprocmask(how, &set, NULL);
}

CALLED void storm(void)
{
    const struct itimerval often = {{0, 100}, {0, 100}};
    mask(SIG_BLOCK);
    CHECK(!setitimer(ITIMER_REAL, &often, NULL));
    sigsetjmp(back, 1);
    if (handled < SIGNALS)
        mask(SIG_UNBLOCK);
    while (handled < SIGNALS) {
        work();
        for (int i = 0; i < 200; i++)
            KEEP(0);
    }
    mask(SIG_BLOCK);
    big();
}

int main(int argc, char **argv)
{
    static char below[STACK_SIZE];
    char above[STACK_SIZE];
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    CHECK(argc == 3);
    stack_t stack = {.ss_sp = strcmp(argv[1], "above") == 0 ? above : below, .ss_size = STACK_SIZE};
    CHECK(strcmp(argv[1], "same") == 0 || !sigaltstack(&stack, NULL));
    CHECK(!sigaction(SIGALRM, &action, NULL));
    jumps = strcmp(argv[2], "jump") == 0;
    storm();
    printf("%d %ld\n", handled, worked);
    return 0;
}
