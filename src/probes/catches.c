/* Tells the recorder where each C++ exception is caught. Clang calls no exit hook on the way. */
#include "probes/interpose.h"

#include <errno.h>

static const char name[] = "__cxa_begin_catch";
static any_function *global_runtime;

EXPORTED void *__cxa_begin_catch(void *exception);
EXPORTED __attribute__((weak)) void __cxa_end_catch(void);

/* A plug-in of a C program brings a C++ library that is outside the global scope. */
static any_function *runtime_of(const void *caller)
{
    static WISPI_THREAD_LOCAL struct {
        const void *caller;
        any_function *function;
        unsigned closed;
    } last;
    unsigned closed = WISPI_LOAD(&libraries_closed);
    Dl_info module;
    if (last.caller == caller && last.closed == closed)
        return last.function;
    /* The loader calls the program's malloc, which may be traced. */
    int error = errno;
    wisp_suppress_calls();
    void *library =
        dladdr(caller, &module) ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    any_function *found = library ? function_in(library, name) : NULL;
    if (library)
        close_library(library);
    if (!found || found == (any_function *)__cxa_begin_catch)
        found = function_in(RTLD_NEXT, name);
    /* A library that names no C++ library of its own, and relies on that of whoever loaded it. */
    if (!found && (library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD)))
        found = function_in(library, name);
    if (!found && (library = dlopen("libc++abi.so.1", RTLD_LAZY | RTLD_NOLOAD)))
        found = function_in(library, name);
    wisp_allow_calls();
    errno = error;
    last.caller = caller;
    last.closed = closed;
    return last.function = found;
}

__attribute__((constructor)) static void find_runtime(void)
{
    /* A search that fails calls the program's malloc, before the program is ready for that. */
    if (__cxa_end_catch)
        next_function(&global_runtime, name);
}

void *__cxa_begin_catch(void *exception)
{
    const void *place = __builtin_return_address(0);
    any_function *next = WISPI_LOAD(&global_runtime);
    wispi_unwind((uintptr_t)__builtin_dwarf_cfa(), (uintptr_t)place);
    return ((void *(*)(void *))(next ? next : runtime_of(place)))(exception);
}
