/* Has a stopped thread make a system call, or call a function, and then puts it back as it was.
 * If we are killed meanwhile, it finishes that and goes back by itself. */
#ifndef INJECTION_BORROWING_H
#define INJECTION_BORROWING_H

#include "capture/injection/pauses.h"

/* The way back is a few instructions in the unused end of the process's vDSO. */
enum { STUB_SIZE = 32 };

/* `memory` is a handle of /proc/PID/mem. The first fails if the bytes there are in use. */
bool write_stub(int memory, uint64_t stub);
void erase_stub(int memory, uint64_t stub);

typedef struct borrowed_thread {
    held_thread *held;
    uint64_t stub;
    int error; /* The first. After it, these calls do nothing and return -1. */
} borrowed_thread;

int64_t make_call(borrowed_thread *self, system_call call);
#define CALL_IN(self, call, ...) make_call(self, (system_call){SYS_##call, {__VA_ARGS__}, 0, 0})

/* The function must begin with a system call, and return with the registers set for another. */
void call_function(borrowed_thread *self, uint64_t function);

/* Gives the process a copy of one of our handles, and returns its number there. `scratch` is the
 * address of 256 bytes of its memory. */
int give_handle(borrowed_thread *self, uint64_t scratch, int handle);

/* Lets it run to the next start or end of a system call, and reads its registers. It gets the
 * signals that come meanwhile. Returns 0 or an errno value. */
int run_to_call(held_thread *thread, uint64_t end_ns);

#endif
