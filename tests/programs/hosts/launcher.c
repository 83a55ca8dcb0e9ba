/* launcher STEP... PROGRAM: takes some steps, of which the last starts the program. */
#include "../scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP(name, action) (!strcmp(step, name) ? (void)(action) : (void)0)

static void close_all(void)
{
    for (int handle = 3; handle < 1024; handle++)
        close(handle);
}

static void copy_output(FILE *pipe)
{
    for (int byte; (byte = getc(pipe)) != EOF;)
        putchar(byte);
    CHECK(!pclose(pipe));
}

/* NOLINTBEGIN(cert-env33-c, clang-analyzer-*): these are the ways that launchers have. */
static void by_vfork(char **words)
{
    if (!vfork())
        _exit(execv(*words, words));
}

static void spawn_in_its_folder(char *program)
{
    posix_spawn_file_actions_t actions;
    char *name = strrchr(program, '/');
    pid_t child;
    *name++ = 0;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, program);
    CHECK(!posix_spawn(&child, name, &actions, NULL, (char *[]){name, NULL}, environ));
}

/* The C library's own function stands for the instruction that Go's runtime would use. */
static void unseen(char **words)
{
    int (*exec)(const char *, char **, char **);
    void *address = dlsym(dlopen("libc.so.6", RTLD_NOW), "execve");
    memcpy((void *)&exec, (void *)&address, sizeof exec);
    if (!fork())
        exec(*words, words, (char *[]){NULL});
}

static void take_step(char *step, char **words)
{
    char *program = *words;
    pid_t child;
    STEP("clear", clearenv());
    if (strchr(step, '='))
        putenv(step);
    STEP("nobody", CHECK(!setgid(65534) && !setuid(65534)));
    STEP("close", close_all());
    STEP("closefrom", closefrom(3));
    STEP("execv", execv(program, words));
    STEP("execvp", execvp(program, words));
    STEP("execl", execl(program, program, (char *)NULL));
    STEP("execlp", execlp(program, program, (char *)NULL));
    STEP("execle", execle(program, program, (char *)NULL, environ));
    STEP("fexecve", fexecve(open(program, O_RDONLY | O_CLOEXEC), words, (char *[]){NULL}));
    STEP("syscall", syscall(SYS_execve, program, words, environ));
    STEP("vfork", by_vfork(words));
    STEP("spawn", CHECK(!posix_spawn(&child, program, NULL, NULL, words, environ)));
    STEP("spawnp", CHECK(!posix_spawnp(&child, program, NULL, NULL, words, environ)));
    STEP("chdir", spawn_in_its_folder(program));
    STEP("unseen", unseen(words));
    STEP("system", CHECK(!system(program)));
    STEP("popen", copy_output(popen(program, "r")));
}
/* NOLINTEND(cert-env33-c, clang-analyzer-*) */

int main(int argc, char **argv)
{
    int status = 99;
    for (int i = 1; i < argc - 1; i++)
        take_step(argv[i], argv + argc - 1);
    return wait(&status) > 0 && status;
}
