/* What the recorder asks of a processor that has no operating system. */
#ifndef WISPI_BOARD_H
#define WISPI_BOARD_H

#include "wisp/compiler.h"

#if !defined(WISP_MASK_INTERRUPTS) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

WISPI_INLINE uint32_t wispi_mask_interrupts(void)
{
    uint32_t wispi_before;
    __asm__ __volatile__("mrs %0, primask\n\tcpsid i" : "=r"(wispi_before) : : "memory");
    return wispi_before;
}

WISPI_INLINE void wispi_restore_interrupts(uint32_t wispi_before)
{
    __asm__ __volatile__("msr primask, %0" : : "r"(wispi_before) : "memory");
}

WISPI_INLINE uint32_t wispi_exception_number(void)
{
    uint32_t wispi_number;
    __asm__ __volatile__("mrs %0, ipsr" : "=r"(wispi_number));
    return wispi_number;
}

#define WISP_MASK_INTERRUPTS() wispi_mask_interrupts()
#define WISP_RESTORE_INTERRUPTS(before) wispi_restore_interrupts(before)
#define WISP_IN_INTERRUPT() wispi_exception_number()
#endif

#if !defined(WISP_MASK_INTERRUPTS) || !defined(WISP_RESTORE_INTERRUPTS) ||                         \
    !defined(WISP_IN_INTERRUPT)
#error "Define WISP_MASK_INTERRUPTS, WISP_RESTORE_INTERRUPTS and WISP_IN_INTERRUPT for this board"
#endif

/* The Pico SDK defines this. Both of its chips have the core's number at the start of SIO. */
#if !defined(WISP_CORES) && defined(PICO_ON_DEVICE)
#if PICO_ON_DEVICE
#define WISP_CORES 2
#define WISP_CORE() (*WISPI_REGISTER(0xd0000000u))
#endif
#endif
#ifndef WISP_CORES
#define WISP_CORES 1
#endif

#if WISP_CORES == 1 && !defined(WISP_CORE)
#define WISP_CORE() 0u
#elif !defined(WISP_CORE) || WISP_CORES < 1 || WISP_CORES > 2
#error "WISP_CORES must be 1 or 2, and needs a WISP_CORE() that gives the core's number"
#endif

/* Files that disagree about the number of cores would overrun this array, so they do not link. */
#if WISP_CORES == 1
#define wispi_linked wispi_linked_on_one_core
#else
#define wispi_linked wispi_linked_on_two_cores
#endif

/* For a Cortex-M0, Clang would call a library for even an atomic load. */
#undef WISPI_LOAD
#undef WISPI_STORE
#undef WISPI_ACQUIRE
#undef WISPI_RELEASE
#define WISPI_LOAD(p) (*WISPI_CAST(volatile __typeof__(*(p)) *, p))
#define WISPI_STORE(p, v) (WISPI_LOAD(p) = (v))
#define WISPI_ACQUIRE(p)                                                                           \
    __extension__({                                                                                \
        __typeof__(*(p)) wispi_loaded = WISPI_LOAD(p);                                             \
        __atomic_thread_fence(__ATOMIC_ACQUIRE);                                                   \
        wispi_loaded;                                                                              \
    })
#define WISPI_RELEASE(p, v) (__atomic_thread_fence(__ATOMIC_RELEASE), WISPI_STORE(p, v))

#ifdef __cplusplus
#define WISPI_REGISTER(address) reinterpret_cast<const volatile uint32_t *>(address)
#else
#define WISPI_REGISTER(address) ((const volatile uint32_t *)(address))
#endif

#endif
