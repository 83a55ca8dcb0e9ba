/* Looks at its own stack from signal handlers: after a fault in a small function, or on ticks. */
#include "../sampled/burning.h"

#include <execinfo.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static void *volatile above_main;
static volatile sig_atomic_t ticks, whole;
static int *volatile nowhere;

APART int load(const int *from)
{
    return *from;
}

APART int add_loads(const int *from)
{
    return load(from) + load(from + 1);
}

static void on_signal(int number)
{
    void *frames[64];
    for (int i = backtrace(frames, 64); i--;)
        whole += frames[i] == above_main;
    ticks++;
    if (number == SIGSEGV)
        _exit(whole ? 3 : 1);
}

int main(int count, char **words)
{
    static volatile int numbers[2];
    void *frame;
    backtrace(&frame, 1); /* The first call loads a library. */
    above_main = __builtin_return_address(0);
    const char *how = count > 1 ? words[1] : "";
    if (!strcmp(how, "handled"))
        signal(SIGSEGV, on_signal);
    if (strcmp(how, "ticks") != 0)
        return add_loads(nowhere) + 1;
    signal(SIGALRM, on_signal);
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL));
    for (nowhere = (int *)numbers; ticks < 6000;)
        numbers[0] = add_loads(nowhere) & 1;
    signal(SIGALRM, SIG_IGN);
    printf("%d\n", ticks - whole);
    return 3;
}
