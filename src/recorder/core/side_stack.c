/* Runs the recorder's deep work on a stack of its own, since a fiber's or a signal handler's may
 * have only a little left. No signal arrives meanwhile, so the program never sees that stack. */
#include "os/valgrind.h"
#include "recorder/core/process.h"

typedef struct wispi_assignment {
    wispi_side_task *side_task;
    void *subject;
    uintptr_t first, second;
    bool is_guarded;
    uint64_t result;
} wispi_assignment;

WISPI_PRIVATE WISPI_NOINLINE void wispi_do_job(wispi_assignment *job)
{
    wispi_guard guard;
    if (job->is_guarded && !wispi_raise_guard(&guard))
        return;
    job->result = job->side_task(job->subject, job->first, job->second);
    if (job->is_guarded)
        wispi_lower_guard(&guard);
}

#ifdef __has_feature
#if __has_feature(memory_sanitizer) || __has_feature(hwaddress_sanitizer)
#define WISPI_ONE_STACK /* These pass their own state with each call. */
#endif
#endif

#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__)) &&    \
    !defined(WISPI_ONE_STACK)

/* The program's own clock and its interposers for libc run here too. Unused pages cost nothing. */
enum { WISPI_SIDE_STACK = 256 * 1024 };

/* It lies at the top of its stack. There are as many as were ever needed at once. */
typedef struct wispi_side_stack {
    struct wispi_side_stack *next;
    uintptr_t is_taken;
} wispi_side_stack;

WISPI_PRIVATE wispi_side_stack *wispi_take_side_stack(void)
{
    static wispi_side_stack *first;
    wispi_side_stack *stack;
    char *bytes;
    for (stack = WISPI_ACQUIRE(&first); stack; stack = stack->next)
        if (!WISPI_LOAD(&stack->is_taken) && !WISPI_SWAP(&stack->is_taken, (uintptr_t)1))
            return stack;
    bytes = (char *)wispi_os_allocate(WISPI_SIDE_STACK);
    if (!bytes)
        return NULL;
    /* It would take a switch to a nearby stack for a huge frame. */
    wispi_tell_valgrind(WISPI_VALGRIND_NEW_STACK, (uintptr_t)bytes,
                        (uintptr_t)bytes + WISPI_SIDE_STACK - 1);
    stack = (wispi_side_stack *)(void *)(bytes + WISPI_SIDE_STACK) - 1;
    stack->is_taken = 1;
    while (!WISPI_CAS(&first, &stack->next, stack))
        continue;
    return stack;
}

/* It has a frame pointer, by which a debugger finds its way back. As it also makes a plain call,
 * the compiler already expects to lose the vector registers. */
WISPI_PRIVATE WISPI_NOINLINE void wispi_do_job_aside(wispi_assignment *job)
{
    void (*volatile work)(wispi_assignment *) = wispi_do_job;
    wispi_side_stack *stack =
        WISPI_LOAD(&wispi_process.has_writer) ? NULL : wispi_take_side_stack();
    void *volatile frame = __builtin_frame_address(0);
    (void)frame;
    if (!stack) {
        work(job);
        return;
    }
#ifdef __x86_64__
    {
        void (*function)(wispi_assignment *) = work;
        wispi_side_stack *top = stack;
        __asm__ __volatile__("{mov %%rsp, %%rbx|mov rbx, rsp}\n{mov %%rsi, %%rsp|mov rsp, rsi}\n"
                             "{call *%%rax|call rax}\n{mov %%rbx, %%rsp|mov rsp, rbx}"
                             : "+D"(job), "+S"(top), "+a"(function)
                             :
                             : "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "cc", "memory");
    }
#else
    __asm__ __volatile__("mov x0, %0\nmov x19, sp\nmov sp, %1\nblr %2\nmov sp, x19"
                         :
                         : "r"(job), "r"(stack), "r"(work)
                         : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11",
                           "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x30", "cc",
                           "memory");
#endif
    WISPI_RELEASE(&stack->is_taken, (uintptr_t)0);
}

#else
#define wispi_do_job_aside wispi_do_job
#endif

WISPI_INTERNAL uint64_t wispi_run_side_task(wispi_side_task *side_task, void *subject,
                                            uintptr_t first, uintptr_t second, bool is_guarded)
{
    wispi_assignment job = {side_task, subject, first, second, is_guarded, 0};
    wispi_signal_mask signal_mask;
    if (wispi_me.is_aside || wispi_me.guarded) {
        wispi_do_job(&job);
    } else if (wispi_begin_system_calls()) {
        wispi_os_raise_signal_mask(&signal_mask);
        wispi_me.is_aside = true;
        wispi_do_job_aside(&job);
        wispi_me.is_aside = false;
        wispi_os_lower_signal_mask(&signal_mask);
        wispi_end_system_calls();
    }
    return job.result;
}
