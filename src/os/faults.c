/* Survives the SIGBUS that comes of touching a mapped file which has been truncated. */
#include "os/libc.h"

#ifdef WISPI_POSIX

#ifdef __linux__

typedef struct wispi_signal_details {
    int number, error, code;
    void *address;
} wispi_signal_details;

typedef struct wispi_signal_action {
    union {
        void (*plain)(int);
        void (*detailed)(int, wispi_signal_details *, void *);
    } handler;
    unsigned long mask[128 / sizeof(long)];
    int sa_flags;
    void (*restorer)(void);
} wispi_signal_action;

enum { WISPI_SA_SIGINFO = 4, WISPI_SA_ONSTACK = 0x8000000, WISPI_SA_RESETHAND = INT32_MIN };

#define WISPI_PLAIN_HANDLER handler.plain
#define WISPI_DETAILED_HANDLER handler.detailed
#define WISPI_IS_FAULT(details) ((details)->code > 0)
#define WISPI_FAULT_ADDRESS address

extern int wispi_libc_sigaction(int, const wispi_signal_action *,
                                wispi_signal_action *) __asm__(WISPI_UNHIDDEN("sigaction"));

#else

typedef siginfo_t wispi_signal_details;
typedef struct sigaction wispi_signal_action;

enum {
    WISPI_SA_SIGINFO = SA_SIGINFO,
    WISPI_SA_ONSTACK = SA_ONSTACK,
    WISPI_SA_RESETHAND = SA_RESETHAND
};

#define WISPI_PLAIN_HANDLER sa_handler
#define WISPI_DETAILED_HANDLER sa_sigaction
#define WISPI_IS_FAULT(details) ((details)->si_addr != NULL)
#define WISPI_FAULT_ADDRESS si_addr

#define wispi_libc_sigaction sigaction

#endif

static wispi_signal_action wispi_programs_action;
static wispi_fault_judge *wispi_is_our_fault;

/* What is not ours takes the course that it would have taken. */
WISPI_PRIVATE void wispi_on_bus_error(int number, wispi_signal_details *details, void *context)
{
    wispi_signal_action *theirs = &wispi_programs_action;
    void (*plain)(int) = theirs->WISPI_PLAIN_HANDLER;
    void (*detailed)(int, wispi_signal_details *, void *) = theirs->WISPI_DETAILED_HANDLER;
    int host_errno = errno;
    bool is_ours =
        WISPI_IS_FAULT(details) && wispi_is_our_fault((uintptr_t)details->WISPI_FAULT_ADDRESS);
    errno = host_errno;
    if (is_ours)
        return;
    if (theirs->sa_flags & WISPI_SA_RESETHAND)
        theirs->WISPI_PLAIN_HANDLER = SIG_DFL;
    if (plain == SIG_DFL) {
        wispi_os_release_faults();
        if (!WISPI_IS_FAULT(details)) /* A fault comes again by itself. */
            raise(number);
    } else if (theirs->sa_flags & WISPI_SA_SIGINFO) {
        detailed(number, details, context);
    } else {
        plain(number);
    }
}

/* An ignored signal stays so, since exec would pass that on. */
WISPI_INTERNAL void wispi_os_catch_faults(wispi_fault_judge *is_ours)
{
    wispi_signal_action action;
    if (wispi_libc_sigaction(SIGBUS, NULL, &action) || action.WISPI_PLAIN_HANDLER == SIG_IGN ||
        action.WISPI_DETAILED_HANDLER == wispi_on_bus_error)
        return;
    wispi_programs_action = action;
    wispi_is_our_fault = is_ours;
    action.sa_flags |= action.WISPI_PLAIN_HANDLER == SIG_DFL ? (int)WISPI_SA_ONSTACK : 0;
    action.sa_flags = (action.sa_flags | WISPI_SA_SIGINFO) & ~WISPI_SA_RESETHAND;
    action.WISPI_DETAILED_HANDLER = wispi_on_bus_error;
    wispi_libc_sigaction(SIGBUS, &action, NULL);
}

WISPI_INTERNAL bool wispi_os_release_faults(void)
{
    wispi_signal_action action;
    return wispi_is_our_fault && !wispi_libc_sigaction(SIGBUS, NULL, &action) &&
           action.WISPI_DETAILED_HANDLER == wispi_on_bus_error &&
           !wispi_libc_sigaction(SIGBUS, &wispi_programs_action, NULL);
}

WISPI_INTERNAL bool wispi_os_blank(void *bytes, size_t size)
{
    size_t before = (uintptr_t)bytes & ((uintptr_t)sysconf(_SC_PAGESIZE) - 1);
    return wispi_libc_mmap((char *)bytes - before, before + size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_FIXED | WISPI_MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

#endif
