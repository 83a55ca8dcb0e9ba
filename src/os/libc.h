/* The parts of POSIX that -std=c99 hides. A feature macro would come too late after the program's
 * own includes, and would change them otherwise, so on Linux they are declared under our names. */
#ifndef WISPI_LIBC_H
#define WISPI_LIBC_H

#include "os/os.h"

#ifdef WISPI_POSIX

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__

#include <sys/syscall.h>

#if defined(__mips__) || defined(__sparc__) || defined(__alpha__) || defined(__hppa__)
#error "Wisp does not know this processor's system constants"
#endif

enum {
    WISPI_OPEN_FLAGS = O_RDWR | 02000000 /* O_CLOEXEC */,
    WISPI_DUP_CLOEXEC = 1030,
    WISPI_MAP_ANONYMOUS = 0x20,
    WISPI_SIG_BLOCK = 0,
    WISPI_SIG_SETMASK = 2
};

typedef void wispi_sigset;
typedef struct wispi_signal_stack {
    void *ss_sp;
    int ss_flags;
    size_t ss_size;
} wispi_signal_stack;

/* As the symbols of these names take it, whatever the program's _TIME_BITS. */
typedef struct wispi_timespec {
    long tv_sec, tv_nsec;
} wispi_timespec;

/* As getrlimit64 fills it. The plain one calls any limit past 4 GiB infinite. */
typedef struct wispi_rlimit {
    uint64_t rlim_cur, rlim_max;
} wispi_rlimit;

#ifdef __GLIBC__
#define WISPI_LARGE_FILE(name) __asm__(name "64")
#else
#define WISPI_LARGE_FILE(name) __asm__(name)
#endif

/* The preloaded library interposes some functions for the program, and has other names for libc's.
 */
#ifndef WISPI_UNHIDDEN
#define WISPI_UNHIDDEN(name) name
#endif

extern int wispi_libc_open(const char *, int, ...) WISPI_LARGE_FILE("open");
extern ssize_t wispi_libc_pread(int, void *, size_t, int64_t) WISPI_LARGE_FILE("pread");
extern ssize_t wispi_libc_pwrite(int, const void *, size_t, int64_t) WISPI_LARGE_FILE("pwrite");
extern void *wispi_libc_mmap(void *, size_t, int, int, int, int64_t) WISPI_LARGE_FILE("mmap");
extern int wispi_libc_getrlimit(int, wispi_rlimit *) WISPI_LARGE_FILE("getrlimit");
extern long wispi_libc_syscall(long, ...) __asm__("syscall");
extern ssize_t wispi_libc_readlink(const char *, char *, size_t) __asm__("readlink");
extern int wispi_libc_sigprocmask(int, const void *, void *) __asm__(WISPI_UNHIDDEN("sigprocmask"));
extern int wispi_libc_sigaltstack(const void *, wispi_signal_stack *) __asm__("sigaltstack");
extern int wispi_libc_kill(int, int) __asm__("kill");
extern int wispi_libc_nanosleep(const wispi_timespec *, wispi_timespec *) __asm__("nanosleep");

/* A function that may be missing. A weak symbol would make the program's own calls weak too, and
 * the linker would then leave out their library. */
#define WISPI_OPTIONAL(name) static __attribute__((weakref(name), unused))
#pragma GCC diagnostic push
#if __GNUC__ >= 9
#pragma GCC diagnostic ignored "-Wmissing-attributes"
#endif

/* Since glibc 2.35. It takes no lock, so it is safe in a signal handler and after a fork. */
WISPI_OPTIONAL("_dl_find_object") int wispi_libc_find_object(void *, void *);
/* So that they need no -ldl, and draw no loader into a static program. */
WISPI_OPTIONAL("dlopen") void *wispi_libc_dlopen(const char *, int);
WISPI_OPTIONAL("dlclose") int wispi_libc_dlclose(void *);

/* Before glibc 2.34 threads live in libpthread, and a program without it has only one. */
#if defined(__GLIBC__) && __GLIBC__ == 2 && __GLIBC_MINOR__ < 34
#define WISPI_THREADS_APART
WISPI_OPTIONAL("pthread_getcpuclockid") int wispi_libc_thread_clock(pthread_t, int *);
#else
extern int wispi_libc_thread_clock(pthread_t, int *) __asm__("pthread_getcpuclockid");
#endif
#pragma GCC diagnostic pop

#else

enum {
    WISPI_OPEN_FLAGS = O_RDWR | O_CLOEXEC,
    WISPI_DUP_CLOEXEC = F_DUPFD_CLOEXEC,
    WISPI_MAP_ANONYMOUS = MAP_ANON,
    WISPI_SIG_BLOCK = SIG_BLOCK,
    WISPI_SIG_SETMASK = SIG_SETMASK
};

typedef sigset_t wispi_sigset;
typedef stack_t wispi_signal_stack;
typedef struct timespec wispi_timespec;
typedef struct rlimit wispi_rlimit;

#define wispi_libc_open open
#define wispi_libc_pread pread
#define wispi_libc_pwrite pwrite
#define wispi_libc_mmap mmap
#define wispi_libc_getrlimit getrlimit
#define wispi_libc_readlink readlink
#define wispi_libc_sigprocmask pthread_sigmask
#define wispi_libc_sigaltstack sigaltstack
#define wispi_libc_kill kill
#define wispi_libc_nanosleep nanosleep

#endif

#ifdef WISPI_THREADS_APART
#pragma weak pthread_key_create
#pragma weak pthread_key_delete
#pragma weak pthread_setspecific
#define WISPI_LINKED(function) ((function) != 0)

/* There pthread_atfork may need libpthread, but all that it does is in libc. */
extern int wispi_libc_register_atfork(void (*)(void), void (*)(void), void (*)(void),
                                      void *) __asm__("__register_atfork");
extern void *wispi_libc_module __asm__("__dso_handle") __attribute__((visibility("hidden")));
#define wispi_libc_atfork(before, in_parent, in_child)                                             \
    wispi_libc_register_atfork(before, in_parent, in_child, wispi_libc_module)
#else
#define WISPI_LINKED(function) 1
#define wispi_libc_atfork pthread_atfork
#endif

#endif

#endif
