/* Runs the filter, which is classic BPF, with arguments that are not known. Where a jump depends on
 * one, both ways are taken. */
#include "preload/filter.h"

#include "format/linkage.h"

#include <elf.h>
#include <sys/syscall.h>

#if defined(__x86_64__) && defined(__LP64__)
#define ARCHITECTURE (0xc0000000 | EM_X86_64)
#define OLDER_CALLS                                                                                \
    SYS_open, SYS_stat, SYS_readlink, SYS_poll, SYS_rename, SYS_unlink, SYS_access, SYS_getrlimit,
#elif defined(__aarch64__)
#define ARCHITECTURE (0xc0000000 | EM_AARCH64)
#define OLDER_CALLS
#endif

#ifdef ARCHITECTURE

/* What the recorder and the start of a program that it follows come down to. */
static const uint32_t our_calls[] = {OLDER_CALLS SYS_openat,
                                     SYS_close,
                                     SYS_pread64,
                                     SYS_pwrite64,
                                     SYS_write,
                                     SYS_fcntl,
                                     SYS_flock,
                                     SYS_fstat,
                                     SYS_newfstatat,
                                     SYS_fstatfs,
                                     SYS_statfs,
                                     SYS_readlinkat,
                                     SYS_faccessat,
                                     SYS_getxattr,
                                     SYS_fgetxattr,
                                     SYS_renameat,
                                     SYS_unlinkat,
                                     SYS_fchmod,
                                     SYS_fchown,
                                     SYS_getcwd,
                                     SYS_ppoll,
                                     SYS_mmap,
                                     SYS_munmap,
                                     SYS_mprotect,
                                     SYS_mremap,
                                     SYS_madvise,
                                     SYS_rt_sigprocmask,
                                     SYS_rt_sigaction,
                                     SYS_rt_sigreturn,
                                     SYS_sigaltstack,
                                     SYS_futex,
                                     SYS_sched_yield,
                                     SYS_nanosleep,
                                     SYS_clock_nanosleep,
                                     SYS_clock_gettime,
                                     SYS_getpid,
                                     SYS_getppid,
                                     SYS_gettid,
                                     SYS_getuid,
                                     SYS_geteuid,
                                     SYS_getgid,
                                     SYS_getegid,
                                     SYS_kill,
                                     SYS_tgkill,
                                     SYS_prctl,
                                     SYS_prlimit64,
                                     SYS_uname};

enum { LOAD, LOAD_INDEX, STORE, STORE_INDEX, COMPUTE, JUMP, RETURN, TRANSFER };
enum { IMMEDIATE = 0, ABSOLUTE = 0x20, MEMORY = 0x60, WITH_INDEX = 8, MEMORY_WORDS = 16 };
enum { MAX_STEPS = 4096, MAX_WORK = 1 << 18, MAX_CHOICES = 256 };

/* Any value that does not fit 32 bits stands for one that is not known. */
#define UNKNOWN UINT64_MAX

typedef struct machine {
    uint64_t value, index, memory[MEMORY_WORDS];
    uint32_t next;
} machine;

typedef struct trial {
    const filter_program *filter;
    uint32_t call, work;
    size_t choice_count;
    machine choices[MAX_CHOICES]; /* The ways that are yet to be taken. */
} trial;

static uint64_t load(const trial *self, const machine *state, filter_step step)
{
    unsigned mode = step.code & 0xe0u;
    if (mode == ABSOLUTE)
        return step.constant == 0 ? self->call : step.constant == 4 ? ARCHITECTURE : UNKNOWN;
    if (mode == MEMORY)
        return state->memory[step.constant % MEMORY_WORDS];
    return mode == IMMEDIATE ? step.constant : UNKNOWN;
}

/* A filter for real use needs only masks. */
static uint64_t compute(unsigned operation, uint64_t value, uint64_t operand)
{
    enum { OR = 0x40, AND = 0x50 };
    if (value == UNKNOWN || operand == UNKNOWN)
        return UNKNOWN;
    return operation == AND ? value & operand : operation == OR ? value | operand : UNKNOWN;
}

static bool jump(trial *self, machine *state, filter_step step, uint64_t operand)
{
    enum { ALWAYS = 0, EQUAL = 0x10, GREATER = 0x20, NOT_LESS = 0x30 };
    unsigned test = step.code & 0xf0u;
    uint64_t value = state->value;
    if (test == ALWAYS) {
        state->next += WISPI_MIN(step.constant, (uint32_t)MAX_STEPS);
        return true;
    }
    bool holds = test == EQUAL      ? value == operand
                 : test == GREATER  ? value > operand
                 : test == NOT_LESS ? value >= operand
                                    : (value & operand) != 0;
    if (value == UNKNOWN || operand == UNKNOWN) {
        if (self->choice_count == MAX_CHOICES)
            return false;
        machine *other = self->choices + self->choice_count++;
        *other = *state;
        other->next += holds ? step.if_false : step.if_true;
    }
    state->next += holds ? step.if_true : step.if_false;
    return true;
}

/* An error of zero would tell us that a call had worked. */
static bool is_harmless(uint64_t verdict)
{
    enum { FAIL = 0x5, LOG = 0x7ffc, ALLOW = 0x7fff };
    return verdict >> 16 == ALLOW || verdict >> 16 == LOG ||
           (verdict >> 16 == FAIL && (uint16_t)verdict);
}

static bool ends_harmlessly(trial *self, machine state)
{
    while (state.next < self->filter->count && self->work++ < MAX_WORK) {
        filter_step step = self->filter->steps[state.next++];
        uint64_t operand = step.code & WITH_INDEX ? state.index : step.constant;
        unsigned kind = step.code & 7u;
        if (kind == LOAD || kind == LOAD_INDEX)
            *(kind == LOAD ? &state.value : &state.index) = load(self, &state, step);
        else if (kind == STORE || kind == STORE_INDEX)
            state.memory[step.constant % MEMORY_WORDS] = kind == STORE ? state.value : state.index;
        else if (kind == COMPUTE)
            state.value = compute(step.code & 0xf0u, state.value, operand);
        else if (kind == TRANSFER && step.code & 0x80)
            state.value = state.index;
        else if (kind == TRANSFER)
            state.index = state.value;
        else if (kind == RETURN)
            return is_harmless(step.code & 0x10 ? state.value : step.constant);
        else if (!jump(self, &state, step, operand))
            break;
    }
    return false;
}

bool spares_call(const filter_program *filter, uint32_t number)
{
    trial self = {.filter = filter, .call = number, .choice_count = 1};
    while (self.choice_count)
        if (!ends_harmlessly(&self, self.choices[--self.choice_count]))
            return false;
    return true;
}

bool spares_recorder(const filter_program *filter)
{
    for (size_t i = 0; i < WISPI_COUNT(our_calls); i++)
        if (!spares_call(filter, our_calls[i]))
            return false;
    return true;
}

#else

bool spares_call(const filter_program *filter, uint32_t number)
{
    (void)filter, (void)number;
    return false;
}

bool spares_recorder(const filter_program *filter)
{
    (void)filter;
    return false;
}

#endif
