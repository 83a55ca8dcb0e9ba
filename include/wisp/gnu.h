/* compiler.h for GCC and Clang. */
#ifndef WISPI_GNU_H
#define WISPI_GNU_H

#include <stddef.h>
#include <stdint.h>

/* Keeps a function out of -finstrument-functions. */
#define WISP_NO_INSTRUMENT __attribute__((no_instrument_function))

#define WISPI_INLINE static inline __attribute__((always_inline, unused)) WISP_NO_INSTRUMENT
#define WISPI_INLINE_MEMBER __attribute__((always_inline)) WISP_NO_INSTRUMENT
/* Never inlined, and left out of a file that does not call it. */
#define WISPI_APART static inline __attribute__((noinline, unused)) WISP_NO_INSTRUMENT
#define WISPI_NOINLINE __attribute__((noinline))
#define WISPI_UNUSED __attribute__((unused))
#define WISPI_LIKELY(x) __builtin_expect(!!(x), 1)
#define WISPI_UNLIKELY(x) __builtin_expect(!!(x), 0)

#if defined(_WIN32) && !defined(__clang__)
/* Here a plain printf is the old Microsoft one, which has no %zu. */
#define WISPI_PRINTF(at) __attribute__((format(gnu_printf, at, (at) + 1)))

/* GCC's __thread is emulated with malloc, so this finds the loader's own storage as Clang does. */
#define WISPI_THREAD_LOCAL __attribute__((section(".tls$")))
#define WISPI_MINE(variable) (*(__typeof__(&(variable)))wispi_thread_instance(&(variable)))

#ifdef __x86_64__
extern const uintptr_t wispi_tls_start __asm__("_tls_used");
extern const uint32_t wispi_tls_index __asm__("_tls_index");
#define WISPI_READ_TLS_BLOCKS "{movq %%gs:0x58, %0|mov %0, gs:0x58}"
#else
extern const uintptr_t wispi_tls_start __asm__("__tls_used");
extern const uint32_t wispi_tls_index __asm__("__tls_index");
#define WISPI_READ_TLS_BLOCKS "{movl %%fs:0x2c, %0|mov %0, fs:0x2c}"
#endif

WISPI_INLINE void *wispi_thread_instance(const void *wispi_variable)
{
    char **wispi_blocks;
    uintptr_t wispi_address;
    __asm__ __volatile__(WISPI_READ_TLS_BLOCKS
                         : "=r"(wispi_blocks), "=r"(wispi_address)
                         : "1"(wispi_variable));
    return wispi_blocks[wispi_tls_index] + (wispi_address - wispi_tls_start);
}
#else
#define WISPI_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

#ifndef WISPI_AGENT /* That has its own. */
/* glibc allocates a dlopened library's other kinds of thread-local storage with malloc. */
#ifdef __GLIBC__
#define WISPI_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#else
#define WISPI_THREAD_LOCAL __thread
#endif
#define WISPI_MINE(variable) variable
#endif
#endif

/* Where the loader may allocate thread-local storage with malloc, at its first use. */
#if defined(__GLIBC__) || defined(__APPLE__)
#define WISPI_LAZY_LOCALS
#endif

/* glibc spares the modules that a program starts with. Their variables are at a fixed offset. */
#ifdef __GLIBC__
#define WISPI_FIXED_LOCALS
#endif

/* Code that may be in a plug-in must ask where the variables are. A single use of initial-exec
 * would move all of the plug-in's own into a small reserve, or keep it from loading. */
#if defined(__APPLE__) ||                                                                          \
    (defined(__GLIBC__) && defined(__PIC__) && !defined(__PIE__) && !defined(WISPI_PRELOADED))
#define WISPI_SOUGHT_LOCALS
#define WISPI_COPY_LOCAL __thread
#else
#define WISPI_COPY_LOCAL WISPI_THREAD_LOCAL
#endif

#ifdef WISPI_LAZY_LOCALS
#ifdef __APPLE__
#define WISPI_SYMBOL(name) __asm__("_" name)
#else
#define WISPI_SYMBOL(name) __asm__(name)
#endif

extern char *wispi_libc_self(void) WISPI_SYMBOL("pthread_self");

/* No two living threads have the same. It is read anew each time, since a fiber may have moved. */
WISPI_INLINE char *wispi_thread_pointer(void)
{
    char *wispi_pointer;
#if defined(__GLIBC__) && defined(__x86_64__)
    __asm__ __volatile__("{mov %%fs:0, %0|mov %0, fs:0}" : "=r"(wispi_pointer));
#elif defined(__GLIBC__) && defined(__i386__)
    __asm__ __volatile__("{mov %%gs:0, %0|mov %0, gs:0}" : "=r"(wispi_pointer));
#elif defined(__GLIBC__) && defined(__aarch64__)
    __asm__ __volatile__("mrs %0, tpidr_el0" : "=r"(wispi_pointer));
#else
    char *(*volatile wispi_ask)(void) = wispi_libc_self;
    wispi_pointer = wispi_ask();
#endif
    return wispi_pointer;
}
#endif

/* For a field that is used atomically. 32-bit x86 would align it to four bytes only. */
typedef uint64_t wispi_atomic_64 __attribute__((aligned(8)));

#if defined(__i386__) && defined(__clang__)
/* Clang calls libatomic unless the pointer's own type says so. */
WISPI_INLINE wispi_atomic_64 *wispi_as_aligned(const void *wispi_field)
{
    wispi_atomic_64 *wispi_aligned;
    __builtin_memcpy(&wispi_aligned, &wispi_field, sizeof wispi_field);
    return wispi_aligned;
}
#define WISPI_ATOMIC(p) __builtin_choose_expr(sizeof *(p) == 8, wispi_as_aligned(p), p)
#else
#define WISPI_ATOMIC(p) p
#endif

#define WISPI_LOAD(p) __atomic_load_n(WISPI_ATOMIC(p), __ATOMIC_RELAXED)
#define WISPI_STORE(p, v) __atomic_store_n(WISPI_ATOMIC(p), v, __ATOMIC_RELAXED)
#define WISPI_ACQUIRE(p) __atomic_load_n(WISPI_ATOMIC(p), __ATOMIC_ACQUIRE)
#define WISPI_RELEASE(p, v) __atomic_store_n(WISPI_ATOMIC(p), v, __ATOMIC_RELEASE)
#define WISPI_ADD(p, v) __atomic_add_fetch(WISPI_ATOMIC(p), v, __ATOMIC_SEQ_CST)
#define WISPI_SWAP(p, v) __atomic_exchange_n(WISPI_ATOMIC(p), v, __ATOMIC_SEQ_CST)
#define WISPI_CAS(p, expected, v)                                                                  \
    __atomic_compare_exchange_n(WISPI_ATOMIC(p), expected, v, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
/* Orders accesses as a signal handler or a kill sees them. Costs no instruction. */
#define WISPI_BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#if defined(__SANITIZE_THREAD__)
#define WISPI_UNDER_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WISPI_UNDER_TSAN
#endif
#endif

/* A compiler gives each atomic load and store an instruction of its own, where x86 needs none. */
#if defined(__x86_64__) && defined(__GCC_ASM_FLAG_OUTPUTS__) && !defined(__clang__) &&             \
    !defined(WISPI_UNDER_TSAN)
#define WISPI_COMPARE_SHARED(result, place, condition, value)                                      \
    __asm__ __volatile__("cmp{%z2 %1, %2| %2, %1}"                                                 \
                         : "=@cc" condition(result)                                                \
                         : "re"(value), "m"(*(place))                                              \
                         : "memory")
/* Others may read the place, but not write it. */
#define WISPI_ADD_AND_RELEASE(place, value)                                                        \
    __asm__ __volatile__("add {%1, %0|%0, %1}" : "+m"(*(place)) : "r"(value) : "memory")
#endif

#define WISPI_MEMCPY __builtin_memcpy
#define WISPI_MEMMOVE __builtin_memmove
#define WISPI_MEMCMP __builtin_memcmp
#define WISPI_RETURN_ADDRESS() __builtin_return_address(0)
#define WISPI_LINE __LINE__
#define WISPI_EXTENSION __extension__

#ifndef __cplusplus
#define WISPI_KEY(value)                                                                           \
    ((uint64_t)(__typeof__(__builtin_choose_expr(                                                  \
        __builtin_classify_type(value) == 5 /* A pointer. */, (uintptr_t)0, (uint64_t)0)))(value))
#endif

/* The processor's own counter, and roughly where the stack is. */
#if defined(__x86_64__) || defined(__i386__)
#define WISPI_HAS_CPU_TICKS 1
WISPI_INLINE uint64_t wispi_cpu_ticks(void)
{
    return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define WISPI_HAS_CPU_TICKS 1
WISPI_INLINE uint64_t wispi_cpu_ticks(void)
{
    uint64_t wispi_ticks;
    __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(wispi_ticks));
    return wispi_ticks;
}
#else
#define WISPI_HAS_CPU_TICKS 0
WISPI_INLINE uint64_t wispi_cpu_ticks(void)
{
    return 0;
}
#endif

/* The next reading of that counter waits for the loads before it. */
WISPI_INLINE void wispi_order_ticks(void)
{
#if defined(__x86_64__) || (defined(__i386__) && defined(__SSE2__))
    __asm__ __volatile__("lfence" : : : "memory");
#elif defined(__aarch64__)
    __asm__ __volatile__("isb" : : : "memory");
#endif
}

WISPI_INLINE uintptr_t wispi_stack_position(void)
{
    uintptr_t wispi_position;
#if defined(__x86_64__) && !defined(__ILP32__)
    __asm__ __volatile__("{mov %%rsp, %0|mov %0, rsp}" : "=r"(wispi_position));
#elif defined(__aarch64__)
    __asm__ __volatile__("mov %0, sp" : "=r"(wispi_position));
#else
    void *wispi_frame_address = __builtin_frame_address(0);
    __builtin_memcpy(&wispi_position, &wispi_frame_address, sizeof wispi_position);
#endif
    return wispi_position;
}

/* ThreadSanitizer calls a signal's handler as a function, so the room that a signal's frame would
 * have taken is added. */
WISPI_INLINE void wispi_store_stack_position(uintptr_t *wispi_place)
{
#ifdef WISPI_UNDER_TSAN
    WISPI_STORE(wispi_place, wispi_stack_position() + 512);
#elif defined(__x86_64__) && !defined(__ILP32__)
    __asm__ __volatile__("{mov %%rsp, %0|mov %0, rsp}" : "=m"(*wispi_place));
#else
    WISPI_STORE(wispi_place, wispi_stack_position());
#endif
}

#endif
