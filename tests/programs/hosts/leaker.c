/* Leaks 1,000 blocks, and prints its environment without Wisp's part. With an argument it leaks
 * nothing, and goes on only once a file of that name exists. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile block;

static __attribute__((noinline)) void leak(void)
{
    block = malloc(1000);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        puts("waiting");
        fflush(stdout);
        while (access(argv[1], F_OK))
            usleep(1000);
        return !setlocale(LC_ALL, "C.UTF-8");
    }
    for (int i = 0; i < 1000; i++)
        leak();
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, "WISP_", 5) != 0 && strncmp(*entry, "LD_PRELOAD=", 11) != 0 &&
            !strstr(*entry, "=verify_asan"))
            puts(*entry);
}
