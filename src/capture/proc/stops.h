/* Stops a running thread for a moment with ptrace, and undoes what that would do to it. A thread
 * is traced only from the request to its release, so a debugger can have it in between. If we are
 * killed, the kernel releases it.
 *
 * One of our threads must make all the calls for a stop. */
#ifndef PROC_STOPS_H
#define PROC_STOPS_H

#include "capture/proc/proc_files.h"
#include "format/unwinding.h"

#include <sys/user.h>

typedef struct thread_stop {
    uint32_t pid, tid;
    struct user_regs_struct registers;
    int signal;        /* That it was about to get, or zero. */
    bool was_blocking; /* It was in a system call that could not go on, and which begins again. */
    uint64_t doubt_ns; /* If it has not stopped by then, we check that we still trace it. */
    struct transfer *rest; /* What is left of a read or a write that the stop cut short. */
} thread_stop;

/* Returns 0 or an errno value. After 0, keep checking until it is stopped or gone. */
int request_stop(thread_stop *stop, uint32_t pid, uint32_t tid);

typedef enum { STOP_PENDING, STOP_MADE, STOP_VOID } stop_progress;

/* A thread stops only once it has a core, and has left any call that cannot be interrupted. */
stop_progress check_stop(thread_stop *stop);

/* For the files that go further with a stopped thread. */
long trace_thread(int request, uint32_t tid, uintptr_t address, uintptr_t data);
bool move_registers(thread_stop *stop, int request);

bool has_stopped(const thread_stop *stop);
bool is_traced_by_us(const thread_status *status);

frame_registers registers_of(const thread_stop *stop);
/* Some assembly keeps its caller's stack pointer in this register. */
uint64_t spare_register_of(const thread_stop *stop);
/* The call that it stopped at the end of. Its number is negative if there is none. */
system_call call_of(const thread_stop *stop);

/* Lets it go on. Returns false if it has to stay until its transfer can go further: call this
 * again then. With `must_go`, the transfer ends short, as a signal would end it. */
bool release_thread(thread_stop *stop, bool must_go);

/* Returns a handle that is readable once a thread may have stopped. Read it empty before checking.
 * All our threads must block SIGCHLD. */
int open_stop_signal(void);
void clear_stop_signal(int handle);

/* Returns false, and sets errno, if a seccomp filter refuses ptrace to us. */
bool can_trace(void);
/* Returns words that say why a process cannot be looked at and what to do, to be freed. */
char *explain_refusal(uint32_t pid);

#endif
