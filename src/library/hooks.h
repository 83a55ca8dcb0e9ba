/* What -finstrument-functions calls. */
#ifndef WISPI_HOOKS_H
#define WISPI_HOOKS_H

#include "wisp.h"

#define WISPI_HOOK                                                                                 \
    __attribute__((visibility("default"), used, flatten)) WISP_NO_INSTRUMENT WISPI_NOINLINE

#ifdef __cplusplus
extern "C" {
#endif

WISPI_HOOK void __cyg_profile_func_enter(void *wispi_function, void *wispi_call_site);
WISPI_HOOK void __cyg_profile_func_exit(void *wispi_function, void *wispi_call_site);

/* NOLINTBEGIN(misc-definitions-in-headers): one file asks for these. */
#ifdef __EMSCRIPTEN__

WISP_API void wispi_web_call(uintptr_t, uintptr_t, int);

/* Every traced function calls this. Emscripten's own would take a stack trace, or abort. */
WISPI_HOOK void *emscripten_return_address(int wispi_level);
WISPI_HOOK void *emscripten_return_address(int wispi_level)
{
    (void)wispi_level;
    return WISPI_NULL;
}

WISPI_HOOK void __cyg_profile_func_enter(void *wispi_function, void *wispi_call_site)
{
    (void)wispi_call_site;
    wispi_web_call((uintptr_t)wispi_function, wispi_stack_position(), 1);
}

WISPI_HOOK void __cyg_profile_func_exit(void *wispi_function, void *wispi_call_site)
{
    (void)wispi_call_site;
    wispi_web_call((uintptr_t)wispi_function, wispi_stack_position(), 0);
}

#elif defined(_WIN64) && defined(__x86_64__) && defined(__clang__)

/* Here Clang's __builtin_dwarf_cfa is wrong unless the hook has no frame. */
#define WISPI_BARE_HOOK(hook, target)                                                              \
    static WISP_NO_INSTRUMENT void target##_near(uintptr_t wispi_function,                         \
                                                 uintptr_t wispi_call_site, uintptr_t wispi_place, \
                                                 uintptr_t wispi_stack)                            \
    {                                                                                              \
        target(wispi_function, wispi_call_site, wispi_place, wispi_stack);                         \
    }                                                                                              \
    __attribute__((naked)) WISPI_HOOK void hook(void *wispi_function WISPI_UNUSED,                 \
                                                void *wispi_call_site WISPI_UNUSED)                \
    {                                                                                              \
        __asm__(                                                                                   \
            "{mov (%%rsp), %%r8|mov r8, [rsp]}\n{lea 8(%%rsp), %%r9|lea r9, [rsp + 8]}\njmp %P0"   \
            :                                                                                      \
            : "X"(target##_near));                                                                 \
    }

WISPI_BARE_HOOK(__cyg_profile_func_enter, wispi_enter_call)
WISPI_BARE_HOOK(__cyg_profile_func_exit, wispi_exit_call)

#else

WISPI_HOOK void __cyg_profile_func_enter(void *wispi_function, void *wispi_call_site)
{
    wispi_enter_call((uintptr_t)wispi_function, (uintptr_t)wispi_call_site,
                     (uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa());
}

WISPI_HOOK void __cyg_profile_func_exit(void *wispi_function, void *wispi_call_site)
{
    wispi_exit_call((uintptr_t)wispi_function, (uintptr_t)wispi_call_site,
                    (uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa());
}

#endif
/* NOLINTEND(misc-definitions-in-headers) */

#ifdef __cplusplus
}
#endif

#endif
