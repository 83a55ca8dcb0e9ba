/* Interposes every way to start a program. Inside the C library they do not call each other by
 * the names that can be taken over. */
#include "preload/following.h"
#include "preload/handles.h"
#include "preload/interpose.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int start_exec(const launch *request, char *const *environment)
{
    return (request->searches ? NEXT(execvpe) : NEXT(execve))(request->file, request->arguments,
                                                              environment);
}

int follow_exec(const char *file, bool searches, char *const *words, char *const *environment)
{
    return follow_launch(
        &(launch){file, environment, searches, true, start_exec, (void *)words, NULL});
}

EXPORTED int execve(const char *path, char *const words[], char *const environment[])
{
    return follow_exec(path, false, words, environment);
}

EXPORTED int execv(const char *path, char *const words[])
{
    return follow_exec(path, false, words, environ);
}

EXPORTED int execvpe(const char *file, char *const words[], char *const environment[])
{
    return follow_exec(file, true, words, environment);
}

EXPORTED int execvp(const char *file, char *const words[])
{
    return follow_exec(file, true, words, environ);
}

static int exec_list(const char *file, bool searches, bool has_environment, const char *first,
                     va_list rest)
{
    size_t count = 1;
    va_list copy;
    va_copy(copy, rest);
    for (const char *word = first; word; word = va_arg(copy, const char *))
        count++;
    va_end(copy);
    char *words[count];
    for (size_t i = 0; i < count; i++)
        words[i] = i ? va_arg(rest, char *) : (char *)first;
    return follow_exec(file, searches, words, has_environment ? va_arg(rest, char **) : environ);
}

#define WITH_LIST(name, searches, has_environment)                                                 \
    EXPORTED int name(const char *file, const char *first, ...)                                    \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(file, searches, has_environment, first, rest);                      \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

WITH_LIST(execl, false, false)
WITH_LIST(execlp, true, false)
WITH_LIST(execle, false, true)

typedef struct exec_by_handle {
    int handle, flags;
    const char *path; /* NULL for fexecve. */
    char *const *words;
} exec_by_handle;

static int start_by_handle(const launch *request, char *const *environment)
{
    const exec_by_handle *call = request->arguments;
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
    if (call->path)
        return NEXT(execveat)(call->handle, call->path, call->words, environment, call->flags);
#endif
    return NEXT(fexecve)(call->handle, call->words, environment);
}

static int follow_by_handle(exec_by_handle call, char *const *environment)
{
    const char *path = call.path ? call.path : "";
    char file[sizeof BY_HANDLE "-2147483648/" + strlen(path)];
    snprintf(file, sizeof file, BY_HANDLE "%d%s%s", call.handle, *path ? "/" : "", path);
    return follow_launch(&(launch){*path == '/' || call.handle == AT_FDCWD ? path : file,
                                   environment, false, true, start_by_handle, &call, NULL});
}

EXPORTED int fexecve(int handle, char *const words[], char *const environment[])
{
    return follow_by_handle((exec_by_handle){handle, 0, NULL, words}, environment);
}

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
EXPORTED int execveat(int handle, const char *path, char *const words[], char *const environment[],
                      int flags)
{
    return follow_by_handle((exec_by_handle){handle, flags, path, words}, environment);
}
#endif

typedef struct spawning {
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    char *const *words;
} spawning;

static int start_spawn(const launch *request, char *const *environment)
{
    const spawning *call = request->arguments;
    return (request->searches ? NEXT(posix_spawnp) : NEXT(posix_spawn))(
        call->child, request->file, call->actions, call->attributes, call->words, environment);
}

/* The last change of folder that this thread has added to a list of actions. */
static WISPI_THREAD_LOCAL struct {
    const posix_spawn_file_actions_t *actions;
    char folder[512];
} last_change;

static const char *folder_of(const posix_spawn_file_actions_t *actions)
{
    return actions && actions == last_change.actions ? last_change.folder : NULL;
}

EXPORTED int posix_spawn_file_actions_init(posix_spawn_file_actions_t *actions)
{
    if (folder_of(actions))
        last_change.actions = NULL;
    return NEXT(posix_spawn_file_actions_init)(actions);
}

#if !defined(__GLIBC__) || __GLIBC_MINOR__ >= 29

EXPORTED int posix_spawn_file_actions_addchdir_np(posix_spawn_file_actions_t *actions,
                                                  const char *folder)
{
    last_change.actions = strlen(folder) < sizeof last_change.folder ? actions : NULL;
    if (last_change.actions)
        stpcpy(last_change.folder, folder);
    return NEXT(posix_spawn_file_actions_addchdir_np)(actions, folder);
}

EXPORTED int posix_spawn_file_actions_addfchdir_np(posix_spawn_file_actions_t *actions, int folder)
{
    last_change.actions = actions;
    snprintf(last_change.folder, sizeof last_change.folder, BY_HANDLE "%d", folder);
    return NEXT(posix_spawn_file_actions_addfchdir_np)(actions, folder);
}

#endif

#define SPAWNING(name, searches)                                                                   \
    EXPORTED int name(pid_t *child, const char *file, const posix_spawn_file_actions_t *actions,   \
                      const posix_spawnattr_t *attributes, char *const words[],                    \
                      char *const environment[])                                                   \
    {                                                                                              \
        spawning call = {child, actions, attributes, words};                                       \
        return follow_launch(&(launch){file, environment, searches, false, start_spawn, &call,     \
                                       folder_of(actions)});                                       \
    }

SPAWNING(posix_spawn, false)
SPAWNING(posix_spawnp, true)

/* ---- system and popen, which take no environment ---- */

typedef struct shell_call {
    const char *command;
    const char *mode; /* NULL for system. */
    FILE *pipe;
} shell_call;

static int run_shell(shell_call *call, const char *command)
{
    if (!call->mode)
        return (probe_system ? probe_system : NEXT(system))(command);
    call->pipe = NEXT(popen)(command, call->mode);
    return 0;
}

static bool is_in_environ(const char *entry)
{
    char **at = environ;
    while (at && *at && *at != entry)
        at++;
    return at && *at;
}

/* Without `out`, it only counts. */
static size_t put_text(char *out, size_t size, const char *text, bool quotes)
{
    for (; *text; text++) {
        size_t piece = quotes && *text == '\'' ? 4 : 1;
        if (out)
            memcpy(out + size, piece > 1 ? "'\\''" : text, piece);
        size += piece;
    }
    return size;
}

/* A first shell sets our variables, and becomes the one that was asked for. */
static size_t put_command(char *out, const char *command, char *const *environment)
{
    size_t size = 0;
    for (; *environment; environment++) {
        if (is_in_environ(*environment))
            continue;
        size = put_text(out, size, "export '", false);
        size = put_text(out, size, *environment, true);
        size = put_text(out, size, "'; ", false);
    }
    if (!size)
        return put_text(out, size, command, false);
    size = put_text(out, size, "exec /bin/sh -c '", false);
    size = put_text(out, size, command, true);
    return put_text(out, size, "' sh", false);
}

static int start_shell(const launch *request, char *const *environment)
{
    shell_call *call = request->arguments;
    if (environment == request->environment)
        return run_shell(call, call->command);
    char command[put_command(NULL, call->command, environment) + 1];
    command[put_command(command, call->command, environment)] = 0;
    return run_shell(call, command);
}

static int follow_shell(shell_call *call)
{
    return follow_launch(&(launch){call->command ? "/bin/sh" : NULL, environ, false, false,
                                   start_shell, call, NULL});
}

EXPORTED int system(const char *command)
{
    return follow_shell(&(shell_call){command, NULL, NULL});
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    shell_call call = {command, mode, NULL};
    follow_shell(&call);
    return call.pipe;
}
