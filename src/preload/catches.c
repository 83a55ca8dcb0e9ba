/* Tells the recorder where each C++ exception is caught. Clang calls no exit hook on the way. */
#include "preload/interpose.h"

#include <stdbool.h>

static const char name[] = "__cxa_begin_catch";

EXPORTED void *__cxa_begin_catch(void *exception);
EXPORTED __attribute__((weak)) void __cxa_end_catch(void);

typedef struct module_search {
    uintptr_t address; /* Or zero, for the first other module that has the function. */
    uintptr_t start, size;
    loaded_module found;
} module_search;

static int search_module(struct dl_phdr_info *info, size_t size, void *context)
{
    module_search *search = context;
    loaded_module module = {info->dlpi_addr, NULL};
    (void)size;
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
        uintptr_t start = module.bias + at->p_vaddr;
        if (at->p_type == PT_DYNAMIC)
            module.dynamic = (const ElfW(Dyn) *)start;
        if (at->p_type == PT_LOAD && search->address - start < at->p_memsz) {
            search->start = start;
            search->size = at->p_memsz;
        }
    }
    bool is_it = search->address
                     ? search->size
                     : module.dynamic != own_library()->l_ld && exported_by(module, name);
    if (is_it)
        search->found = module;
    return is_it;
}

static module_search module_at(uintptr_t address)
{
    module_search search = {.address = address};
    dl_iterate_phdr(search_module, &search);
    return search;
}

/* A plug-in of a C program brings a C++ library that is outside the global scope. It is the one in
 * which the loader found the plug-in's routine for unwinding. */
static any_function *runtime_of(uintptr_t caller)
{
    static WISPI_THREAD_LOCAL struct {
        uintptr_t start, size;
        any_function *function;
        unsigned closed;
    } last;
    unsigned closed = WISPI_LOAD(&libraries_closed);
    if (caller - last.start < last.size && last.closed == closed)
        return last.function;
    module_search catcher = module_at(caller);
    uintptr_t routine = imported_by(catcher.found, "__gxx_personality_v0");
    any_function *found = exported_by(module_at(routine).found, name);
    last.start = catcher.start;
    last.size = catcher.size;
    last.closed = closed;
    return last.function = found ? found : exported_by(module_at(0).found, name);
}

void *__cxa_begin_catch(void *exception)
{
    uintptr_t place = (uintptr_t)__builtin_return_address(0);
    void *(*next)(void *) = __cxa_end_catch ? NEXT(__cxa_begin_catch) : NULL;
    wispi_unwind((uintptr_t)__builtin_dwarf_cfa(), place);
    return (next ? next : (void *(*)(void *))runtime_of(place))(exception);
}
