#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_INJECT

#include "base/system.h"
#include "capture/injection/borrowing.h"
#include "os/os.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RED_ZONE = 128, PATIENCE_S = 10, AT_CALL = 2, AFTER_CALL = 4 };

/* call *%rax; syscall; pop those of `way_back`; popf; ret $128 */
static const unsigned char stub_code[STUB_SIZE] = {0xff, 0xd0, 0x0f, 0x05, 0x58, 0x5f,     0x5e,
                                                   0x5a, 0x41, 0x5a, 0x41, 0x58, 0x41,     0x59,
                                                   0x59, 0x41, 0x5b, 0x9d, 0xc2, RED_ZONE, 0};
static const unsigned char no_stub[STUB_SIZE];

bool write_stub(int memory, uint64_t stub)
{
    unsigned char found[STUB_SIZE];
    return read_at(memory, stub, found, sizeof found) == STUB_SIZE &&
           (!memcmp(found, stub_code, STUB_SIZE) ||
            (!memcmp(found, no_stub, STUB_SIZE) &&
             write_at(memory, stub, stub_code, STUB_SIZE) == STUB_SIZE));
}

void erase_stub(int memory, uint64_t stub)
{
    if (write_stub(memory, stub))
        write_at(memory, stub, no_stub, STUB_SIZE);
}

/* Puts the registers on the thread's stack, and returns where. The kernel would begin an
 * interrupted call again, but only if the thread went on from here. */
static uint64_t save_way_back(const thread_stop *stop)
{
    enum { RESTART_BY_BLOCK = -516 };
    const struct user_regs_struct *all = &stop->registers;
    uint64_t again = (int64_t)all->rax == RESTART_BY_BLOCK ? SYS_restart_syscall : all->orig_rax;
    uint64_t way_back[] = {stop->was_blocking ? again : all->rax,
                           all->rdi,
                           all->rsi,
                           all->rdx,
                           all->r10,
                           all->r8,
                           all->r9,
                           all->rcx,
                           all->r11,
                           all->eflags,
                           all->rip - (stop->was_blocking ? 2 : 0)};
    uint64_t at = all->rsp - RED_ZONE - sizeof way_back;
    return write_memory(stop->tid, at, way_back, sizeof way_back) ? at : 0;
}

/* Returns the signal that it is to get, zero at a system call, or a negative errno value. */
static int await_stop(thread_stop *stop, int signal, uint64_t end_ns)
{
    siginfo_t cause;
    thread_status status;
    do {
        if (trace_thread(PTRACE_SYSCALL, stop->tid, 0, (uintptr_t)signal))
            return -ESRCH;
        for (unsigned waits = 0; trace_thread(PTRACE_GETSIGINFO, stop->tid, 0, (uintptr_t)&cause);
             wait_for_thread(waits++)) {
            if (waits % 64 == 63 && (!read_status(stop->tid, &status) || !status.has_memory))
                return -ESRCH;
            if (wispi_os_monotonic_ns() > end_ns)
                return -ETIMEDOUT;
        }
        signal = 0;
    } while (cause.si_code >> 8 == PTRACE_EVENT_STOP);
    if (!move_registers(stop, PTRACE_GETREGSET))
        return -ESRCH;
    return cause.si_code == (SIGTRAP | 0x80) && cause.si_signo == SIGTRAP ? 0 : cause.si_signo;
}

/* It is running, or gone. The pause will find out. */
static int lose_thread(held_thread *thread, int error)
{
    trace_thread(PTRACE_INTERRUPT, thread->stop.tid, 0, 0);
    thread->is_stopped = false;
    return error;
}

/* Without this option, the stop at a system call would become a SIGTRAP if we were killed. */
static void mark_call_stops(const held_thread *thread)
{
    trace_thread(PTRACE_SETOPTIONS, thread->stop.tid, 0, PTRACE_O_TRACESYSGOOD);
}

int run_to_call(held_thread *thread, uint64_t end_ns)
{
    thread_stop *stop = &thread->stop;
    mark_call_stops(thread);
    int signal = stop->signal;
    stop->signal = 0;
    stop->was_blocking = thread->was_searched = false;
    while ((signal = await_stop(stop, signal, end_ns)) > 0)
        continue;
    return signal ? lose_thread(thread, -signal) : 0;
}

/* It stops again before the handler's first instruction. */
static int deliver_signal(held_thread *thread, uint64_t end_ns)
{
    thread_stop *stop = &thread->stop;
    stop_progress progress;
    trace_thread(PTRACE_INTERRUPT, stop->tid, 0, 0);
    trace_thread(PTRACE_CONT, stop->tid, 0, (uintptr_t)stop->signal);
    thread->was_searched = false;
    for (unsigned waits = 0; (progress = check_stop(stop)) == STOP_PENDING;
         wait_for_thread(waits++))
        if (wispi_os_monotonic_ns() > end_ns)
            return lose_thread(thread, ETIMEDOUT);
    return progress == STOP_MADE ? 0 : lose_thread(thread, ESRCH);
}

/* A signal that comes first finds the thread as it was, and so ends its wait as it would have.
 * Then this returns EINTR. */
static int try_running(borrowed_thread *self, const system_call *call, uint64_t end_ns,
                       int64_t *result)
{
    thread_stop *own = &self->held->stop, lent = *own;
    struct user_regs_struct *all = &lent.registers;
    if (!(all->rsp = save_way_back(own)))
        return EFAULT;
    all->rip = self->stub + (call->pc ? 0 : AT_CALL);
    all->rax = call->pc ? call->pc : (uint64_t)call->number;
    all->orig_rax = UINT64_MAX;
    unsigned long long *places[] = {&all->rdi, &all->rsi, &all->rdx, &all->r10, &all->r8, &all->r9};
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        *places[i] = call->arguments[i];
    mark_call_stops(self->held);
    if (!move_registers(&lent, PTRACE_SETREGSET))
        return lose_thread(self->held, ESRCH);
    int signal = 0;
    for (int stops = 0, at_stub = 0; at_stub < 2; stops += !signal) {
        signal = await_stop(&lent, signal, end_ns);
        if (signal < 0)
            return lose_thread(self->held, -signal);
        if (signal && !stops)
            break;
        at_stub += !signal && all->rip == self->stub + AFTER_CALL;
    }
    *result = (int64_t)all->rax;
    own->signal = signal;
    move_registers(own, PTRACE_SETREGSET);
    return signal ? EINTR : 0;
}

/* A call with a `pc` is of that function. */
int64_t make_call(borrowed_thread *self, system_call call)
{
    enum { LAST_ERROR = -4095 };
    uint64_t end_ns = wispi_os_monotonic_ns() + UINT64_C(1000000000) * PATIENCE_S;
    int64_t result = -1;
    int error = self->error ? self->error : EINTR;
    while (!self->error && error == EINTR) {
        error = self->held->stop.signal ? deliver_signal(self->held, end_ns) : 0;
        error = error                     ? error
                : self->held->stop.signal ? EINTR
                                          : try_running(self, &call, end_ns, &result);
    }
    self->error = !error && result < 0 && result >= LAST_ERROR ? (int)-result : error;
    return self->error ? -1 : result;
}

void call_function(borrowed_thread *self, uint64_t function)
{
    make_call(self, (system_call){.pc = function});
}

typedef struct handle_message {
    struct msghdr header;
    struct iovec part;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} handle_message;

/* Its pointers are for a copy at that address. */
static handle_message message_at(uintptr_t address)
{
    /* NOLINTBEGIN(performance-no-int-to-ptr) */
    return (handle_message){
        .header = {.msg_iov = (void *)(address + offsetof(handle_message, part)),
                   .msg_iovlen = 1,
                   .msg_control = (void *)(address + offsetof(handle_message, control)),
                   .msg_controllen = CMSG_SPACE(sizeof(int))},
        .part = {(void *)(address + offsetof(handle_message, byte)), 1}};
    /* NOLINTEND(performance-no-int-to-ptr) */
}

static bool send_handle(int socket, int handle)
{
    handle_message message;
    message = message_at((uintptr_t)&message);
    *(struct cmsghdr *)message.control = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof handle), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(message.control + CMSG_LEN(0), &handle, sizeof handle);
    return sendmsg(socket, &message.header, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

static void close_in(const borrowed_thread *self, int handle)
{
    borrowed_thread anyway = {self->held, self->stub, self->held->is_stopped ? 0 : ESRCH};
    CALL_IN(&anyway, close, (uint64_t)handle);
}

/* It goes through a socket, since the process may be another user's, or see other folders. */
int give_handle(borrowed_thread *self, uint64_t scratch, int handle)
{
    const thread_stop *stop = &self->held->stop;
    handle_message message = message_at(scratch);
    int pair[2], given = -1;
    if (CALL_IN(self, socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, scratch) ||
        read_memory(stop->tid, scratch, pair, sizeof pair) != sizeof pair)
        return -1;
    int ours = borrow_handle(stop->pid, pair[0]);
    if (ours < 0 || !send_handle(ours, handle) ||
        !write_memory(stop->tid, scratch, &message, sizeof message))
        self->error = errno ? errno : EIO;
    if (ours >= 0)
        close(ours);
    CALL_IN(self, recvmsg, (uint64_t)pair[1], scratch, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (!self->error &&
        read_memory(stop->tid, scratch, &message, sizeof message) == sizeof message &&
        message.header.msg_controllen)
        memcpy(&given, message.control + CMSG_LEN(0), sizeof given);
    self->error = self->error || given >= 0 ? self->error : EMFILE;
    close_in(self, pair[0]);
    close_in(self, pair[1]);
    return given;
}

#endif
