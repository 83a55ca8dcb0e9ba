/* For each byte of stdin, many short calls and a long one. */
#include <stdio.h>
#include <unistd.h>

static void brief(void)
{
}

static void lengthy(void)
{
    usleep(5000);
}

static void serve(void)
{
    for (int i = 0; i < 100000; i++)
        brief();
    lengthy();
}

int main(void)
{
    while (getchar() != EOF) {
        serve();
        puts("");
        fflush(stdout);
    }
    return 0;
}
