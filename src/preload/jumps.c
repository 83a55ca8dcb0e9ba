/* Tells the recorder where each longjmp goes, so that the calls that it leaves end at once. */
#undef _FORTIFY_SOURCE
#include "preload/interpose.h"

#include <setjmp.h>

#if defined(__GLIBC__) && (defined(__x86_64__) || defined(__aarch64__))

/* glibc keeps the stack pointer mixed with a secret. */
static uintptr_t mixed_stack_of(const struct __jmp_buf_tag *buffer)
{
#ifdef __x86_64__
    uintptr_t word = (uintptr_t)buffer->__jmpbuf[6];
    return word >> 17 | word << 47;
#else
    return (uintptr_t)buffer->__jmpbuf[13];
#endif
}

static WISPI_NOINLINE uintptr_t find_secret(void)
{
    jmp_buf here;
    if (_setjmp(here))
        return 0;
    return mixed_stack_of(here) ^ wispi_stack_position();
}

typedef void jump_function(struct __jmp_buf_tag *buffer, int value);

static _Noreturn void jump(jump_function *next, struct __jmp_buf_tag *buffer, int value)
{
    wispi_unwind(mixed_stack_of(buffer) ^ find_secret(), 0);
    next(buffer, value);
    __builtin_unreachable();
}

EXPORTED void longjmp(jmp_buf buffer, int value)
{
    jump(NEXT(longjmp), buffer, value);
}

EXPORTED void _longjmp(jmp_buf buffer, int value)
{
    jump(NEXT(_longjmp), buffer, value);
}

EXPORTED void siglongjmp(sigjmp_buf buffer, int value)
{
    jump(NEXT(siglongjmp), buffer, value);
}

EXPORTED _Noreturn void __longjmp_chk(jmp_buf buffer, int value)
{
    jump(NEXT(__longjmp_chk), buffer, value);
}

#endif
