#include "base/memory.h"
#include "base/programs.h"

#ifndef _WIN32

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS has none. */

char *runnable_at(const char *path)
{
    struct stat status;
    bool runs = !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
    return runs ? copy_text(path) : NULL;
}

bool is_privileged(const char *path)
{
    struct stat status;
    return !stat(path, &status) && ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                                    (status.st_mode & S_ISGID && status.st_gid != getgid()));
}

static bool open_pipe(int ends[2])
{
    return !pipe(ends) && !fcntl(ends[0], F_SETFD, FD_CLOEXEC) &&
           !fcntl(ends[1], F_SETFD, FD_CLOEXEC);
}

/* Without Wisp's settings, by which it would join a recording. */
static wispi_array plain_environment(void)
{
    wispi_array kept = {0};
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "WISP_", 5) != 0)
            *WISPI_PUSH(char *, kept) = *variable;
    *WISPI_PUSH(char *, kept) = NULL;
    return kept;
}

static int spawn(pid_t *process, char *const *command, int input, int output)
{
    wispi_array environment = plain_environment();
    posix_spawn_file_actions_t files;
    posix_spawnattr_t settings;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_init(&settings);
    posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP);
    int error = posix_spawn(process, command[0], &files, &settings, command, environment.items);
    posix_spawnattr_destroy(&settings);
    posix_spawn_file_actions_destroy(&files);
    wispi_array_free(&environment);
    return error;
}

bool start_coprocess(coprocess *other, char *const *command)
{
    int to[2] = {-1, -1}, from[2] = {-1, -1};
    pid_t process = 0;
    int error = open_pipe(to) && open_pipe(from) ? spawn(&process, command, to[0], from[1]) : errno;
    close(from[1]);
    *other = (coprocess){fdopen(to[1], "w"), fdopen(from[0], "r"), error ? 0 : process, to[0]};
    if (!error && other->to && other->from)
        return true;
    stop_coprocess(other);
    errno = error ? error : ENOMEM;
    return false;
}

bool open_in_browser(const char *address)
{
    const char *chosen = getenv("BROWSER");
#ifdef __APPLE__
    const char *usual = "open";
#else
    /* Without a desktop, it would start a text browser on our terminal. */
    const char *usual = getenv("DISPLAY") || getenv("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
#endif
    char *program = !chosen || !*chosen   ? NULL
                    : strchr(chosen, '/') ? runnable_at(chosen)
                                          : runnable_on_path(chosen);
    program = program || !usual ? program : runnable_on_path(usual);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    pid_t process;
    bool runs =
        program && !spawn(&process, (char *[]){program, (char *)address, NULL}, nothing, nothing);
    close(nothing);
    free(program);
    return runs;
}

bool has_succeeded(coprocess *other)
{
    int status = 0;
    while (waitpid((pid_t)other->process, &status, 0) < 0 && errno == EINTR)
        continue;
    other->process = 0;
    return !status;
}

void stop_coprocess(coprocess *other)
{
    if (other->to)
        fclose(other->to);
    if (other->from)
        fclose(other->from);
    close(other->spare);
    /* Someone else may have waited for it, and then its number is no longer its own. */
    if (other->process && !waitpid((pid_t)other->process, NULL, WNOHANG)) {
        kill((pid_t)other->process, SIGKILL);
        waitpid((pid_t)other->process, NULL, 0);
    }
}

#endif
