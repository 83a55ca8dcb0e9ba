#include "base/memory.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include "capture/proc/seizing.h"
#include "capture/proc/stops.h"
#include "capture/proc/system_calls.h"
#include "capture/proc/transfers.h"
#include "os/os.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { DOUBT_NS = 2000000 };

long trace_thread(int request, uint32_t tid, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, request, tid, address, data);
}

bool move_registers(thread_stop *stop, int request)
{
    struct iovec room = {&stop->registers, sizeof stop->registers};
    return !trace_thread(request, stop->tid, NT_PRSTATUS, (uintptr_t)&room) &&
           room.iov_len == sizeof stop->registers;
}

#ifdef __x86_64__

#define RESULT(stop) ((stop)->registers.rax)
static const unsigned char call_instruction[] = {0x0f, 0x05};

frame_registers registers_of(const thread_stop *stop)
{
    return (frame_registers){stop->registers.rip, stop->registers.rsp, stop->registers.rbp, 0};
}

uint64_t spare_register_of(const thread_stop *stop)
{
    return stop->registers.rbx;
}

system_call call_of(const thread_stop *stop)
{
    const struct user_regs_struct *all = &stop->registers;
    return (system_call){(int64_t)all->orig_rax,
                         {all->rdi, all->rsi, all->rdx, all->r10, all->r8, all->r9},
                         all->rsp,
                         all->rip};
}

/* These are the kernel's own results for a call that is to begin again. The first turns into EINTR
 * if a signal's handler runs, which is what the program would get without us. */
enum { RESTART_IF_NO_HANDLER = -514, FIRST_RESTART = -516, LAST_RESTART = -512 };

static int64_t result_in_place_of_failure(int64_t number)
{
    (void)number;
    return RESTART_IF_NO_HANDLER;
}

static bool will_restart(const thread_stop *stop)
{
    int64_t result = (int64_t)RESULT(stop);
    return call_of(stop).number >= 0 && result >= FIRST_RESTART && result <= LAST_RESTART;
}

/* A thread that has not run since its last stop may have been moved back to its call. The call's
 * number then looks like a result, but rcx still has the address after the call. */
static bool has_result(const thread_stop *stop)
{
    return stop->registers.rcx != stop->registers.rip + sizeof call_instruction;
}

static void aim_at_call(thread_stop *stop, const system_call *call)
{
    struct user_regs_struct *all = &stop->registers;
    all->rax = (uint64_t)call->number;
    all->rdi = call->arguments[0];
    all->rsi = call->arguments[1];
    all->rdx = call->arguments[2];
    all->rip = call->pc;
}

#else

#define RESULT(stop) ((stop)->registers.regs[0])
static const unsigned char call_instruction[] = {0x01, 0x00, 0x00, 0xd4};

frame_registers registers_of(const thread_stop *stop)
{
    const struct user_regs_struct *all = &stop->registers;
    return (frame_registers){all->pc, all->sp, all->regs[29], all->regs[30]};
}

uint64_t spare_register_of(const thread_stop *stop)
{
    return stop->registers.regs[19];
}

static bool is_call_at(const thread_stop *stop, uint64_t address)
{
    unsigned char code[sizeof call_instruction];
    return read_memory(stop->tid, address, code, sizeof code) == sizeof code &&
           !memcmp(code, call_instruction, sizeof code);
}

/* The result has taken the place of the first argument, which the kernel shows to nobody. */
system_call call_of(const thread_stop *stop)
{
    const struct user_regs_struct *all = &stop->registers;
    return (system_call){
        is_call_at(stop, all->pc - 4) ? (int64_t)all->regs[8] : -1,
        {UINT64_MAX, all->regs[1], all->regs[2], all->regs[3], all->regs[4], all->regs[5]},
        all->sp,
        all->pc};
}

/* Without that argument no call can begin again, but epoll can say that nothing has happened. */
static int64_t result_in_place_of_failure(int64_t number)
{
    return number == SYS_epoll_pwait ? 0 : -EINTR;
}

/* The kernel has already moved back to the call. */
static bool will_restart(const thread_stop *stop)
{
    return is_call_at(stop, stop->registers.pc);
}

static bool has_result(const thread_stop *stop)
{
    return !will_restart(stop);
}

static void aim_at_call(thread_stop *stop, const system_call *call)
{
    memcpy(stop->registers.regs, call->arguments, sizeof call->arguments);
    stop->registers.regs[8] = (uint64_t)call->number;
    stop->registers.pc = call->pc;
}

#endif

int request_stop(thread_stop *stop, uint32_t pid, uint32_t tid)
{
    *stop = (thread_stop){.pid = pid, .tid = tid, .doubt_ns = wispi_os_monotonic_ns() + DOUBT_NS};
    /* It runs on until it is interrupted, and must not pass an exec meanwhile. */
    int error = seize_thread(pid, tid);
    if (!error)
        trace_thread(PTRACE_INTERRUPT, tid, 0, 0);
    return error;
}

/* The kernel names the tracing thread, not its process. */
bool is_traced_by_us(const thread_status *status)
{
    return status->tracer && !syscall(SYS_tgkill, getpid(), status->tracer, 0);
}

/* A first thread vanishes with no news if another calls exec and takes its id. That other
 * is still ours, though its old id may have no status by now. */
static bool is_still_traced(thread_stop *stop)
{
    thread_status status;
    uint64_t now = wispi_os_monotonic_ns();
    if (stop->tid != stop->pid || now < stop->doubt_ns)
        return true;
    stop->doubt_ns = now + DOUBT_NS;
    return read_status(stop->tid, &status) && is_traced_by_us(&status);
}

static bool is_privileged(const char *program, struct stat *status)
{
    return !stat(program, status) && (status->st_mode & (S_ISUID | S_ISGID) ||
                                      getxattr(program, "security.capability", NULL, 0) > 0);
}

/* Finds a system call instruction in the thread's vDSO, which is the same code as ours. */
static uint64_t find_call_instruction(uint64_t their_vdso)
{
    const Elf64_Ehdr *ours =
        (const void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */
    const char *found = ours && their_vdso
                            ? memmem(ours, ours->e_shoff, call_instruction, sizeof call_instruction)
                            : NULL;
    return found ? their_vdso + (uint64_t)(found - (const char *)ours) : 0;
}

/* The kernel gives a program no privileges if it is traced as it starts. It has run no instruction
 * yet, so it can be made to start again, once we have left. */
static bool repeat_privileged_exec(thread_stop *stop)
{
    char program[64], name[1024] = "", named[1100];
    uint64_t pairs[128] = {0}, facts[AT_SYSINFO_EHDR + 1] = {0}, count, sp = registers_of(stop).sp;
    struct stat running, found;
    snprintf(program, sizeof program, "/proc/%u/exe", stop->tid);
    if (!is_privileged(program, &running) ||
        read_memory(stop->tid, sp, &count, sizeof count) != sizeof count)
        return false;
    read_proc((char *)pairs, sizeof pairs - sizeof *pairs, "%u/auxv", stop->tid);
    for (const uint64_t *pair = pairs; *pair; pair += 2)
        if (*pair < WISPI_COUNT(facts))
            facts[*pair] = pair[1];
    read_memory(stop->tid, facts[AT_EXECFN], name, sizeof name - 1);
    snprintf(named, sizeof named, "/proc/%u/%s/%s", stop->tid, *name == '/' ? "root" : "cwd", name);
    system_call again = {SYS_execve,
                         {facts[AT_EXECFN], sp + 8, sp + 8 * (count + 2)},
                         .pc = find_call_instruction(facts[AT_SYSINFO_EHDR])};
    if (!again.pc || !geteuid() || stat(named, &found) || found.st_ino != running.st_ino ||
        found.st_dev != running.st_dev)
        return false;
    aim_at_call(stop, &again);
    return true;
}

/* This comes first, since a kill of ours before it would leave the harm. */
static void undo_interruption(thread_stop *stop)
{
    system_call call = call_of(stop);
    int64_t result = (int64_t)RESULT(stop);
    if (result == -EINTR && describe_call(call.number).fails_on_stop) {
        RESULT(stop) = (uint64_t)result_in_place_of_failure(call.number);
        move_registers(stop, PTRACE_SETREGSET);
    } else if (call.number == SYS_execve && !result && repeat_privileged_exec(stop)) {
        move_registers(stop, PTRACE_SETREGSET);
    } else if (call.number >= 0 && result > 0 && !stop->signal && has_result(stop)) {
        stop->rest = begin_transfer(stop->pid, stop->tid, &call, (uint64_t)result);
    }
    stop->was_blocking = will_restart(stop);
}

bool has_stopped(const thread_stop *stop)
{
    siginfo_t cause;
    return !trace_thread(PTRACE_GETSIGINFO, stop->tid, 0, (uintptr_t)&cause);
}

/* NOLINTNEXTLINE(misc-no-recursion): twice at most. */
stop_progress check_stop(thread_stop *stop)
{
    siginfo_t cause;
    if (trace_thread(PTRACE_GETSIGINFO, stop->tid, 0, (uintptr_t)&cause)) {
        thread_fate fate = fate_of(stop->pid, stop->tid);
        if (fate == AT_EXEC)
            return check_stop(stop);
        if (fate == STILL_THERE)
            return is_still_traced(stop) ? STOP_PENDING : STOP_VOID;
        if (fate == ENDED || stop->tid == stop->pid)
            return STOP_VOID;
        /* A thread that calls exec takes its process's id, and may forget that it was to stop. */
        stop->tid = stop->pid;
        trace_thread(PTRACE_INTERRUPT, stop->tid, 0, 0);
        return check_stop(stop);
    }
    if (cause.si_code >> 8 == PTRACE_EVENT_EXEC) { /* Let it go as far as the call's end. */
        trace_thread(PTRACE_INTERRUPT, stop->tid, 0, 0);
        trace_thread(PTRACE_CONT, stop->tid, 0, 0);
        return STOP_PENDING;
    }
    stop->signal = cause.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : cause.si_signo;
    if (!move_registers(stop, PTRACE_GETREGSET)) /* It is a 32-bit program, or was killed. */
        return release_thread(stop, false) ? STOP_VOID : STOP_PENDING;
    undo_interruption(stop);
    return STOP_MADE;
}

bool release_thread(thread_stop *stop, bool must_go)
{
    /* The result always tells how much is done, in case we are killed. */
    for (uint64_t done; stop->rest && (done = advance_transfer(stop->rest));) {
        RESULT(stop) += done;
        move_registers(stop, PTRACE_SETREGSET);
    }
    if (stop->rest && !must_go && can_go_further(stop->rest))
        return false;
    free_transfer(stop->rest);
    stop->rest = NULL;
    /* It fails only if the thread was killed, whose parent hears of that once we have. */
    if (trace_thread(PTRACE_DETACH, stop->tid, 0, (uintptr_t)stop->signal))
        return fate_of(stop->pid, stop->tid) != STILL_THERE || must_go;
    return true;
}

int open_stop_signal(void)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGCHLD);
    return signalfd(-1, &only, SFD_CLOEXEC | SFD_NONBLOCK);
}

void clear_stop_signal(int handle)
{
    struct signalfd_siginfo news[2];
    while (read(handle, news, sizeof news) == sizeof news)
        continue;
}

/* No thread has this id. */
bool can_trace(void)
{
    return trace_thread(PTRACE_INTERRUPT, 0, 0, 0) && errno == ESRCH;
}

char *explain_refusal(uint32_t pid)
{
    char scope[8], path[64];
    thread_status status;
    struct stat files;
    if (!read_status(pid, &status))
        return copy_text("it has ended");
    read_proc(scope, sizeof scope, "sys/kernel/yama/ptrace_scope");
    snprintf(path, sizeof path, "/proc/%u/stat", pid);
    if (status.tracer && !is_traced_by_us(&status))
        return format_text("process %u, such as a debugger, is tracing it; end that first",
                           status.tracer);
    if (geteuid() && status.user != geteuid())
        return format_text("it belongs to user %u; run wisp as that user, or with sudo",
                           status.user);
    if (geteuid() && !stat(path, &files) && files.st_uid != geteuid())
        return copy_text("it is set-uid, has changed its user or has made itself not dumpable; run "
                         "wisp with sudo");
    if (*scope == '3')
        return copy_text("kernel.yama.ptrace_scope is 3, which forbids ptrace until the next boot");
    if (*scope > '0' && geteuid())
        return format_text("kernel.yama.ptrace_scope is %c; run wisp with sudo, or allow it with "
                           "`sudo sysctl kernel.yama.ptrace_scope=0`",
                           *scope);
    return copy_text("the kernel refuses ptrace; a container needs --cap-add SYS_PTRACE, and "
                     "SELinux or AppArmor may forbid it too");
}

#endif
