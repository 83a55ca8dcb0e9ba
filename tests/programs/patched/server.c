/* A busy server on the socket "socket", with a thread for each client. It answers a number with the
 * hash that the generated functions give. Meanwhile it checks itself, takes signals and forks. Each
 * line on stdin is an order, which it confirms with an empty line. */
#include "../sampled/burning.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

unsigned answer(unsigned question);

static unsigned known[16];

static APART double scale(double value)
{
    __asm__ __volatile__("");
    return value * 1.5;
}

static APART void on_alarm(int number)
{
    if (scale(number) != SIGALRM * 1.5)
        abort();
}

static APART void *check_self(void *unused)
{
    for (unsigned i = 0;; i++)
        CHECK(answer(i % 16) == known[i % 16] && scale(i) == i * 1.5);
    return unused;
}

static APART void *serve(void *client)
{
    int line = (int)(long)client;
    for (unsigned number; read(line, &number, sizeof number) == sizeof number;) {
        number = answer(number);
        CHECK(send(line, &number, sizeof number, MSG_NOSIGNAL) > 0 || errno == EPIPE);
    }
    close(line);
    return NULL;
}

static void start(void *(*run)(void *), long argument)
{
    pthread_t thread;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    CHECK(!pthread_create(&thread, NULL, run, (void *)argument) && !pthread_detach(thread));
}

static APART void *take_clients(void *listener)
{
    for (;;) {
        int line = accept((int)(long)listener, NULL, NULL);
        CHECK(line >= 0);
        start(serve, line);
    }
    return NULL;
}

static APART unsigned ordered(unsigned n)
{
    return answer(n) + 1;
}

static APART void live_as_child(void)
{
    for (pid_t parent = getppid(); getppid() == parent; usleep(1000))
        CHECK(answer(1) == known[1]);
    _exit(0);
}

static void call_plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW), *found = library ? dlsym(library, "work") : NULL;
    long (*work)(long);
    CHECK(found);
    memcpy((void *)&work, (void *)&found, sizeof work);
    work(1);
}

static void time_a_wait(void)
{
    struct epoll_event event;
    int poller = epoll_create1(0);
    long began = us_on(CLOCK_MONOTONIC);
    CHECK(!epoll_wait(poller, &event, 1, 3000) && !close(poller));
    fprintf(stderr, "%ld\n", (us_on(CLOCK_MONOTONIC) - began) / 1000);
}

/* From here on, this thread is killed for the call by which the recorder masks signals. */
static int sandbox_self(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigprocmask, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static void obey(const char *order)
{
    if (!strcmp(order, "busy\n")) {
        sigset_t alarm;
        CHECK(!sigaction(
            SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL));
        start(check_self, 0);
        start(check_self, 0);
        sigemptyset(&alarm);
        sigaddset(&alarm, SIGALRM);
        pthread_sigmask(SIG_BLOCK, &alarm, NULL);
        CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL));
    } else if (!strcmp(order, "call\n")) {
        for (unsigned i = 0; i < 10; i++)
            CHECK(ordered(i) == known[i] + 1);
    } else if (!strcmp(order, "fork\n") && !fork()) {
        live_as_child();
    } else if (!strcmp(order, "plugin\n")) {
        call_plugin("./plugin.so");
    } else if (!strcmp(order, "wait\n")) {
        time_a_wait();
    } else if (!strcmp(order, "sandbox\n")) {
        CHECK(!sandbox_self());
    } else if (!strcmp(order, "exec\n")) {
        execl("/proc/self/exe", "server", "again", NULL);
    }
}

int main(int count, char **words)
{
    struct sockaddr_un name = {AF_UNIX, "socket"};
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    char order[32];
    for (unsigned i = 0; i < 16; i++)
        known[i] = answer(i);
    unlink(name.sun_path);
    CHECK(!bind(listener, (struct sockaddr *)&name, sizeof name) && !listen(listener, 16));
    start(take_clients, listener);
    for (puts(count > 1 && words[1] ? "" : "ready");
         !fflush(stdout) && fgets(order, sizeof order, stdin); puts(""))
        obey(order);
    return 3;
}
