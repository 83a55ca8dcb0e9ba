/* SCENARIO COUNT: ways to press on a ring. */
#include "scenario.h"
#include "wisp.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>
#if __has_include(<linux/seccomp.h>)
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

enum { MANY_LAPS = 1000000 };

static int count;
static atomic_int arrived, released;

static void busy(int spans)
{
    while (spans--) {
        WISP_SCOPE("busy");
    }
}

/* From here on, any system call but the clock's and the exit kills the program. */
static void no_calls(void)
{
    busy(1);
#ifdef SECCOMP_MODE_FILTER
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        _exit(77);
    busy(count - 1);
    _exit(0);
#endif
    _exit(77);
}

static void *say_little(void *name)
{
    WISP_THREAD_NAME("%s", (const char *)name);
    for (int i = 0; i < 20; i++) {
        WISP_SCOPE("quiet");
    }
    arrived++;
    while (!strcmp(name, "live") && !released)
        usleep(10000);
    return NULL;
}

static pthread_t start_quiet(const char *name)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, say_little, (void *)name));
    return thread;
}

static void quiet(void)
{
    CHECK(!pthread_join(start_quiet("ended"), NULL));
    start_quiet("live");
    while (arrived < 2)
        usleep(100);
    for (int i = 0; i < 100; i++)
        WISP_THREAD_NAME("busy %d", i);
    WISP_SCOPE("whole run");
    WISP_BEGIN("first half");
    busy(count);
    WISP_END();
}

static void crowd(void)
{
    pthread_t threads[200];
    CHECK(count <= 200);
    for (int i = 0; i < count; i++)
        threads[i] = start_quiet("live");
    while (arrived < count)
        usleep(100);
    released = 1;
    for (int i = 0; i < count; i++)
        CHECK(!pthread_join(threads[i], NULL));
    CHECK(!pthread_join(start_quiet("late"), NULL));
}

static void frames(void)
{
    CHECK(!pthread_join(start_quiet("ended"), NULL));
    for (int i = 0; i < count; i++) {
        WISP_FRAME();
        busy(i == count - 3 ? MANY_LAPS : 10);
    }
    WISP_FRAME();
}

static void run_children(int kills)
{
    WISP_BEGIN("parent");
    for (int i = 0; i < count; i++) {
        int ready[2], status;
        char byte;
        CHECK(!pipe(ready));
        pid_t child = fork();
        if (!child) {
            busy(10);
            close(ready[1]);
            while (kills && getppid() != 1)
                busy(10000);
            i % 2 ? exit(0) : _exit(0);
        }
        CHECK(child > 0 && !close(ready[1]) && !read(ready[0], &byte, 1) && !close(ready[0]));
        if (kills)
            CHECK(!usleep((unsigned)(i * 37 % 200)) && !kill(child, SIGKILL));
        CHECK(waitpid(child, &status, 0) == child && status == (kills ? SIGKILL : 0));
        WISP_MARK("reaped");
    }
    busy(MANY_LAPS);
    WISP_END();
}

static void short_children(void)
{
    run_children(0);
}

static void killed_children(void)
{
    run_children(1);
}

static void texts(void)
{
    static char text[6000];
    memset(text, 'x', sizeof text - 1);
    WISP_THREAD_NAME("%s", text);
    WISP_INFO("key", "%s", text);
    for (int i = 0; i < count; i++) {
        const char *tail = text + i * 61 % (int)sizeof text;
        wisp_begin(wisp_site_create(text, sizeof text - 1, text, 3000, 1, text, 3000));
        WISP_ARG_STR("text", tail);
        WISP_NOTE("%s%s%s%s%s%s%s%s", tail, tail, tail, tail, tail, tail, tail, tail);
        wisp_end();
    }
}

/* The deepest list of open spans, and then the longest event. */
static void deep_texts(void)
{
    for (int i = 0; i < 100; i++)
        WISP_BEGIN("deep");
    texts();
    for (int i = 0; i < 100; i++)
        WISP_END();
}

static void restarts(void)
{
    wisp_options options = {.ring = 1 << 16};
    for (int i = 0; i < count; i++) {
        CHECK(!wisp_start(&options));
        busy(i % 10 ? 10 : 20000);
        CHECK(!pthread_join(start_quiet("ended"), NULL) && !wisp_stop());
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    count = atoi(argv[2]);
    SCENARIO(no_calls);
    SCENARIO(quiet);
    SCENARIO(crowd);
    SCENARIO(frames);
    SCENARIO(short_children);
    SCENARIO(killed_children);
    SCENARIO(texts);
    SCENARIO(deep_texts);
    SCENARIO(restarts);
    return 2;
}
