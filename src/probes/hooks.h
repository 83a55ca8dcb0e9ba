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
/* NOLINTEND(misc-definitions-in-headers) */

#ifdef __cplusplus
}
#endif

#endif
