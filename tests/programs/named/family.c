/* Starts a process or threads in the way that the argument names. */
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void in_parent(void)
{
}
static void in_child(void)
{
}
static void in_leaf(void)
{
}

static void *in_thread(void *unused)
{
    return unused;
}

static pid_t across(void)
{
    return fork();
}

static void await_signal(void)
{
    if (write(1, "ready\n", 6) == 6)
        pause();
}

/* It goes on when the FIFO "go" is written, and then starts a leaf. */
static void become_daemon(char **leaf)
{
    if (fork())
        return;
    if (setsid() < 0 || fork())
        _exit(0);
    closefrom(0);
    FILE *go = fopen("go", "r"), *log = fopen("log", "w");
    if (!go || !log || dup2(fileno(log), 2) < 0 || fgetc(go) < 0)
        _exit(1);
    for (int i = 0; i < 100000; i++)
        in_child();
    execv(leaf[0], leaf);
    _exit(1);
}

int main(int count, char **words)
{
    const char *way = count > 1 ? words[1] : "leaf";
    char *leaf[] = {words[0], "leaf", NULL};
    pid_t pid;
    if (!strcmp(way, "leaf")) {
        in_leaf();
        return count > 1 ? 0 : puts("leaf") < 0;
    }
    in_parent();
    if (!strcmp(way, "fork") && !across()) {
        in_child();
        return 0;
    }
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is tested. */
    if (!strcmp(way, "exec") || (!strcmp(way, "vfork") && !vfork())) {
        execv(leaf[0], leaf);
        _exit(1);
    }
    if (!strcmp(way, "spawn") && posix_spawn(&pid, leaf[0], NULL, NULL, leaf, environ))
        return 1;
    if (!strcmp(way, "daemon"))
        become_daemon(leaf);
    if (!strcmp(way, "interrupt")) {
        across();
        await_signal();
    }
    for (int i = 0; !strcmp(way, "threads") && i < 20; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_join(thread, NULL);
    }
    while (wait(NULL) > 0)
        continue;
    in_parent();
    return 0;
}
