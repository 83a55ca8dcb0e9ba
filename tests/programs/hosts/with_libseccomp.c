/* Allows itself only to write and to exit, as most programs would: by libseccomp. */
#include <seccomp.h>
#include <stdlib.h>
#include <unistd.h>

static __attribute__((noinline)) void step(void)
{
    void *volatile block = malloc(9);
    free(block);
}

int main(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    if (seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(write), 0) ||
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(exit_group), 0) || seccomp_load(filter))
        return 1;
    for (int i = 0; i < 100000; i++)
        step();
    return write(1, "ok\n", 3) != 3;
}
