/* Puts itself under a seccomp filter, and then makes 100,000 calls and allocations. */
#include "../scenario.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define END(verdict) BPF_STMT(BPF_RET, SECCOMP_RET_##verdict)
#define ON(call, verdict) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), END(verdict)
#define FILTER(steps) (&(struct sock_fprog){sizeof(steps) / sizeof *(steps), steps})

static struct sock_filter only_own[] = {LOAD(nr),        ON(write, ALLOW),      ON(futex, ALLOW),
                                        ON(exit, ALLOW), ON(exit_group, ALLOW), END(KILL_PROCESS)};
static void *volatile block;

static __attribute__((noinline)) void step(void)
{
    block = malloc(9);
    free(block);
}

static void work(void)
{
    for (int i = 0; i < 100000; i++)
        step();
    CHECK(write(1, "ok\n", 3) == 3);
}

static void by_prctl(void)
{
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(only_own)));
    work();
}

static void strict(void)
{
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
    work();
    syscall(SYS_exit, 0);
}

static atomic_int busy;

static void *keep_busy(void *unused)
{
    void *volatile own = malloc(9);
    for (busy++; busy; own = malloc(9))
        free(own);
    free(own);
    return unused;
}

static void all_threads(void)
{
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_create(&thread, NULL, keep_busy, NULL));
    while (busy < 3)
        continue;
    CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                   FILTER(only_own)));
    work();
}

static void by_argument(void)
{
    struct sock_filter steps[] = {LOAD(nr),      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mmap, 0, 3),
                                  LOAD(args[3]), BPF_JUMP(BPF_JMP | BPF_JSET, MAP_SHARED, 0, 1),
                                  END(TRAP),     END(ALLOW)};
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(steps)));
    work();
}

static void harmless(void)
{
    struct sock_filter steps[] = {LOAD(nr), ON(socket, KILL_PROCESS), END(ALLOW)};
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(steps)));
    work();
}

static void refused(void)
{
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) && errno == EINVAL);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) && errno == EFAULT);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 8L) && errno == EFAULT);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 1 << 20, FILTER(only_own)));
    work();
}

static void breaks_out(void)
{
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(only_own)));
    syscall(SYS_pwrite64, 1, "", 0, 0);
}

static void then_exec(void)
{
    struct sock_filter steps[] = {LOAD(nr), ON(pwrite64, KILL_PROCESS), END(ALLOW)};
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(steps)));
    execl("/proc/self/exe", "sandboxed", "work", (char *)NULL);
}

int main(int argc, char **argv)
{
    step();
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    SCENARIO(work), SCENARIO(by_prctl), SCENARIO(strict), SCENARIO(all_threads);
    SCENARIO(by_argument), SCENARIO(harmless), SCENARIO(refused), SCENARIO(breaks_out);
    SCENARIO(then_exec);
    return 99;
}
