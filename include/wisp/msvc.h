/* compiler.h for Microsoft's compiler. gnu.h says what each name is for. */
#ifndef WISPI_MSVC_H
#define WISPI_MSVC_H

#if !defined(_M_X64) && !defined(_M_ARM64)
#error "With MSVC, Wisp is for x64 and ARM64"
#endif
#if !defined(__cplusplus) && (!defined(__STDC_VERSION__) || __STDC_VERSION__ < 201112L)
#error "With MSVC, Wisp in a C file needs /std:c11 or later"
#endif

#include <intrin.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define WISP_NO_INSTRUMENT
#define WISPI_INLINE static __forceinline
#define WISPI_INLINE_MEMBER __forceinline
#define WISPI_APART static __inline __declspec(noinline)
#define WISPI_NOINLINE __declspec(noinline)
#define WISPI_UNUSED __pragma(warning(suppress : 4100 4189 4505))
#define WISPI_PRINTF(at)
#define WISPI_LIKELY(x) (!!(x))
#define WISPI_UNLIKELY(x) (!!(x))
#define WISPI_THREAD_LOCAL __declspec(thread)
#define WISPI_COPY_LOCAL WISPI_THREAD_LOCAL
#define WISPI_MINE(variable) variable
#define WISPI_MEMCPY memcpy
#define WISPI_MEMMOVE memmove
#define WISPI_MEMCMP memcmp
#define WISPI_RETURN_ADDRESS() _ReturnAddress()
/* Under /ZI the line is a variable, unless something is pasted to it. */
#define WISPI_LINE WISPI_JOIN(__LINE__, u)
#define WISPI_EXTENSION

#ifndef __cplusplus
#define WISPI_KEY(value) ((uint64_t)(value))
#endif

#pragma warning(push)
#pragma warning(disable : 4996) /* It is deprecated, but C has nothing else. */
WISPI_INLINE void wispi_barrier(void)
{
    _ReadWriteBarrier();
}
#pragma warning(pop)
#define WISPI_BARRIER() wispi_barrier()

/* After a load it acquires, and before a store it releases. */
WISPI_INLINE void wispi_fence(void)
{
    wispi_barrier();
#ifdef _M_ARM64
    __dmb(0xb /* _ARM64_BARRIER_ISH */);
#endif
}

/* C++ chooses a type's function by overloading, and C by _Generic. */
#ifdef __cplusplus
#define WISPI_TYPED(function, suffix) function
#define WISPI_BY_TYPE(function, p) function
#define WISPI_BY_WORD_TYPE(function, p) function
extern "C++" {
#else
#define WISPI_TYPED(function, suffix) function##suffix
/* clang-format off */
#define WISPI_BY_TYPE(function, p)                                                                 \
    _Generic(*(p), _Bool: function##_bool, char: function##_char, uint16_t: function##_16,         \
             int: function##_int, uint32_t: function##_32, uint64_t: function##_64,                \
             default: function##_pointer)
#define WISPI_BY_WORD_TYPE(function, p)                                                            \
    _Generic(*(p), int: function##_int, uint32_t: function##_32, uint64_t: function##_64,          \
             default: function##_pointer)
/* clang-format on */
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types. */
#define WISPI_ACCESSES(prefix, suffix, place, type, given)                                         \
    prefix type WISPI_TYPED(wispi_load, suffix)(place const *wispi_at)                             \
    {                                                                                              \
        return *(type const volatile *)wispi_at;                                                   \
    }                                                                                              \
    prefix type WISPI_TYPED(wispi_acquire, suffix)(place const *wispi_at)                          \
    {                                                                                              \
        type wispi_seen = *(type const volatile *)wispi_at;                                        \
        wispi_fence();                                                                             \
        return wispi_seen;                                                                         \
    }                                                                                              \
    prefix void WISPI_TYPED(wispi_store, suffix)(place * wispi_at, given wispi_new)                \
    {                                                                                              \
        *(given volatile *)wispi_at = wispi_new;                                                   \
    }                                                                                              \
    prefix void WISPI_TYPED(wispi_release, suffix)(place * wispi_at, given wispi_new)              \
    {                                                                                              \
        wispi_fence();                                                                             \
        *(given volatile *)wispi_at = wispi_new;                                                   \
    }

#define WISPI_EXCHANGES(prefix, suffix, place, type, given, word, swap, cas)                       \
    prefix type WISPI_TYPED(wispi_swap, suffix)(place * wispi_at, given wispi_new)                 \
    {                                                                                              \
        return (type)swap((word volatile *)wispi_at, (word)wispi_new);                             \
    }                                                                                              \
    prefix int WISPI_TYPED(wispi_cas, suffix)(place * wispi_at, place * wispi_old,                 \
                                              given wispi_new)                                     \
    {                                                                                              \
        word wispi_hoped = (word) * (type *)wispi_old;                                             \
        word wispi_seen = cas((word volatile *)wispi_at, (word)wispi_new, wispi_hoped);            \
        if (wispi_seen != wispi_hoped)                                                             \
            *(type *)wispi_old = (type)wispi_seen;                                                 \
        return wispi_seen == wispi_hoped;                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef __cplusplus
/* Keeps a new value out of the deduction, so that it is converted as in an assignment. */
template <class T> struct wispi_alike {
    typedef T *pointer;
};
WISPI_ACCESSES(WISPI_INLINE, _bool, bool, bool, bool)
WISPI_ACCESSES(template <class T> WISPI_INLINE, _pointer, T *, T *,
               typename wispi_alike<T>::pointer)
WISPI_EXCHANGES(template <class T> WISPI_INLINE, _pointer, T *, T *,
                typename wispi_alike<T>::pointer, void *, _InterlockedExchangePointer,
                _InterlockedCompareExchangePointer)
#else
WISPI_ACCESSES(WISPI_INLINE, _bool, _Bool, _Bool, _Bool)
WISPI_ACCESSES(WISPI_INLINE, _pointer, void, void *, const void *)
WISPI_EXCHANGES(WISPI_INLINE, _pointer, void, void *, const void *, void *,
                _InterlockedExchangePointer, _InterlockedCompareExchangePointer)
#endif
WISPI_ACCESSES(WISPI_INLINE, _char, char, char, char)
WISPI_ACCESSES(WISPI_INLINE, _16, uint16_t, uint16_t, uint16_t)
WISPI_ACCESSES(WISPI_INLINE, _int, int, int, int)
WISPI_ACCESSES(WISPI_INLINE, _32, uint32_t, uint32_t, uint32_t)
WISPI_ACCESSES(WISPI_INLINE, _64, uint64_t, uint64_t, uint64_t)
WISPI_EXCHANGES(WISPI_INLINE, _int, int, int, int, long, _InterlockedExchange,
                _InterlockedCompareExchange)
WISPI_EXCHANGES(WISPI_INLINE, _32, uint32_t, uint32_t, uint32_t, long, _InterlockedExchange,
                _InterlockedCompareExchange)
WISPI_EXCHANGES(WISPI_INLINE, _64, uint64_t, uint64_t, uint64_t, long long, _InterlockedExchange64,
                _InterlockedCompareExchange64)

WISPI_INLINE uint32_t WISPI_TYPED(wispi_sum, _32)(uint32_t *wispi_at, uint32_t wispi_more)
{
    return (uint32_t)_InterlockedExchangeAdd((volatile long *)wispi_at, (long)wispi_more) +
           wispi_more;
}

WISPI_INLINE uint64_t WISPI_TYPED(wispi_sum, _64)(uint64_t *wispi_at, uint64_t wispi_more)
{
    return (uint64_t)_InterlockedExchangeAdd64((volatile long long *)wispi_at,
                                               (long long)wispi_more) +
           wispi_more;
}

#ifdef __cplusplus
}
#define WISPI_ADD(p, v) wispi_sum(p, v)
#else
#define WISPI_ADD(p, v) _Generic(*(p), uint32_t : wispi_sum_32, uint64_t : wispi_sum_64)(p, v)
#endif
typedef uint64_t wispi_atomic_64;
#define WISPI_LOAD(p) WISPI_BY_TYPE(wispi_load, p)(p)
#define WISPI_STORE(p, v) WISPI_BY_TYPE(wispi_store, p)(p, v)
#define WISPI_ACQUIRE(p) WISPI_BY_TYPE(wispi_acquire, p)(p)
#define WISPI_RELEASE(p, v) WISPI_BY_TYPE(wispi_release, p)(p, v)
#define WISPI_SWAP(p, v) WISPI_BY_WORD_TYPE(wispi_swap, p)(p, v)
#define WISPI_CAS(p, expected, v) WISPI_BY_WORD_TYPE(wispi_cas, p)(p, expected, v)

#define WISPI_HAS_CPU_TICKS 1
WISPI_INLINE uint64_t wispi_cpu_ticks(void)
{
#ifdef _M_ARM64
    return (uint64_t)_ReadStatusReg(0x5f02 /* CNTVCT_EL0 */);
#else
    return __rdtsc();
#endif
}

WISPI_INLINE void wispi_order_ticks(void)
{
#ifdef _M_ARM64
    __isb(0xf /* _ARM64_BARRIER_SY */);
#else
    _mm_lfence();
#endif
}

WISPI_INLINE uintptr_t wispi_stack_position(void)
{
    return (uintptr_t)_AddressOfReturnAddress();
}

WISPI_INLINE void wispi_store_stack_position(uintptr_t *wispi_place)
{
    WISPI_STORE(wispi_place, wispi_stack_position());
}

#endif
