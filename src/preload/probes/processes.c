/* Ties each process to the one that started it, and to the one that waited for its end. Otherwise
 * the programs of a script would seem to be able to run side by side. */
#include "preload/probes/processes.h"

#include "preload/bridge.h"
#include "preload/following.h"
#include "preload/probes/waiters.h"
#include "preload/runtime_events.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define EDGE_SITE(name)                                                                            \
    PROBE_SITE(name, "process", WISPI_SITE_RUNTIME | WISPI_SITE_SHARED | WISPI_SITE_ANY_WAKE)

/* A start goes by the parent's pid, since the child's is not known in time. An exit goes by its
 * own, and for `system` and `pclose` also by the parent's. */
static wisp_site start_site = EDGE_SITE("process start");
static wisp_site exit_site = EDGE_SITE("process exit");
static wisp_site any_exit_site = EDGE_SITE("child exit");
static wisp_site wait_site = PROBE_SITE("child", "process", WISPI_SITE_WAIT | WISPI_SITE_SCOPED);

/* Zero unless processes are followed. The child of a vfork shares this memory. */
static pid_t own_pid, parent_pid;
/* MPI's launchers start ranks on threads that are not followed, so only their ends count. */
static bool has_only_ends;

static void note_edge(uint32_t kind, wisp_site *site, pid_t pid)
{
    int host_errno = errno;
    wispi_order_ticks();
    record_number(kind, site, NOW, id_of_recording() ^ (uint64_t)pid);
    errno = host_errno;
}

static bool is_own_process(void)
{
    if (!own_pid || !try_system_calls())
        return false;
    bool is_own = getpid() == own_pid;
    end_system_calls();
    return is_own;
}

static bool follows_children(void)
{
    return own_pid && !has_only_ends && !is_in_runtime();
}

static void note_fork(void)
{
    if (follows_children())
        note_edge(WISPI_WRITE, &start_site, own_pid);
}

void probe_launch(bool replaces)
{
    if (!replaces)
        note_fork();
    else if (is_own_process() && !has_only_ends)
        note_edge(WISPI_WRITE, &start_site, parent_pid);
}

static void note_start(void)
{
    own_pid = 0;
    if (!try_system_calls())
        return;
    own_pid = getpid();
    parent_pid = getppid();
    end_system_calls();
    note_edge(WISPI_READ, &start_site, parent_pid);
}

static void enter_child(void)
{
    if (!follows_children())
        return;
    note_start();
    begin_main_span();
}

void begin_process(bool is_launcher)
{
    has_only_ends = is_launcher;
    note_start();
    if (is_launcher)
        note_edge(WISPI_WRITE, &start_site, own_pid);
    else
        pthread_atfork(note_fork, NULL, enter_child);
}

void end_process(void)
{
    if (!is_own_process())
        return;
    if (has_only_ends)
        note_edge(WISPI_READ, &any_exit_site, own_pid);
    note_edge(WISPI_WRITE, &exit_site, own_pid);
    note_edge(WISPI_WRITE, &any_exit_site, parent_pid);
    end_thread_span();
    own_pid = 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): these are the C library's names. */
EXPORTED void _exit(int status)
{
    end_process();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* It returns twice, so no frame of ours may be left around it. */
__attribute__((used, visibility("hidden"))) any_function *prepare_vfork(void);

any_function *prepare_vfork(void)
{
    note_fork();
    return (any_function *)NEXT(vfork);
}

__asm__(".pushsection .text\n.globl vfork\n.type vfork, %function\n.p2align 4\nvfork:\n"
        ".cfi_startproc\n"
#ifdef __x86_64__
        "endbr64\npush %rax\n.cfi_adjust_cfa_offset 8\ncall prepare_vfork\n"
        "pop %rdx\n.cfi_adjust_cfa_offset -8\njmp *%rax\n"
#else
        "hint 34\nstr x30, [sp, -16]!\n.cfi_adjust_cfa_offset 16\n.cfi_offset 30, -16\n"
        "bl prepare_vfork\nldr x30, [sp], 16\n.cfi_adjust_cfa_offset -16\n.cfi_restore 30\n"
        "mov x16, x0\nbr x16\n"
#endif
        ".cfi_endproc\n.size vfork, . - vfork\n.popsection");

static uint32_t begin_child_wait(int options)
{
    return options & WNOHANG || !follows_children() ? WISPI_TOKEN_NONE
                                                    : begin_runtime_wait(&wait_site, NULL);
}

static void end_child_wait(void *token)
{
    end_probed_span(*(uint32_t *)token);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are names and types. */
#define REAPING(type, name, parameters, options, site, child, ...)                                 \
    type name parameters                                                                           \
    {                                                                                              \
        uint32_t token = begin_child_wait(options);                                                \
        type result;                                                                               \
        pthread_cleanup_push(end_child_wait, &token);                                              \
        result = __VA_ARGS__;                                                                      \
        if (follows_children() && (child) > 0)                                                     \
            note_edge(WISPI_READ, &site, child);                                                   \
        pthread_cleanup_pop(true);                                                                 \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
EXPORTED REAPING(pid_t, wait, (int *status), 0, exit_site, result, NEXT(wait)(status))
EXPORTED REAPING(pid_t, waitpid, (pid_t pid, int *status, int options), options, exit_site, result,
                 NEXT(waitpid)(pid, status, options))
EXPORTED REAPING(pid_t, wait3, (int *status, int options, struct rusage *usage), options, exit_site,
                 result, NEXT(wait3)(status, options, usage))
EXPORTED REAPING(pid_t, wait4, (pid_t pid, int *status, int options, struct rusage *usage), options,
                 exit_site, result, NEXT(wait4)(pid, status, options, usage))
EXPORTED REAPING(int, waitid, (idtype_t kind, id_t id, siginfo_t *child, int options), options,
                 exit_site, !result && child ? child->si_pid : 0,
                 NEXT(waitid)(kind, id, child, options))
EXPORTED REAPING(int, pclose, (FILE *pipe), 0, any_exit_site, own_pid, NEXT(pclose)(pipe))
REAPING(int, probe_system, (const char *command), 0, any_exit_site, own_pid, NEXT(system)(command))
    /* clang-format on */
