/* A program for `wisp record`, on the real clock. Its span is named by its first argument.
 * The second is an exit status, "kill", or "wait" to say "ready" and wait for a signal. */
#include "wisp.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void use_category(void)
{
#define WISP_CATEGORY "io"
    WISP_SCOPE("io");
#undef WISP_CATEGORY
}

int main(int count, char **arguments)
{
    const char *ending = count > 2 ? arguments[2] : "0";
    WISP_SCOPEF("%s", count > 1 ? arguments[1] : "plain");
    use_category();
    if (!strcmp(ending, "kill"))
        raise(SIGKILL);
    if (!strcmp(ending, "wait")) {
        puts("ready");
        fflush(stdout);
        pause();
    }
    return (int)strtol(ending, NULL, 10);
}
