#include "preload/libraries/targets.h"

#include "preload/runtime_events.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

typedef struct caller_target {
    struct caller_target *next;
    const void *caller;
    any_function *function;
    unsigned libraries_closed;
} caller_target;

typedef struct export_search {
    const char *name;
    any_function *found;
} export_search;

static bool is_ours(const void *address)
{
    static const char own;
    Dl_info theirs, ours;
    return dladdr(address, &theirs) && dladdr(&own, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

/* Our own dlclose would take this for an unloading. */
void *find_beside(const void *address, const char *name)
{
    Dl_info place;
    void *module =
        dladdr(address, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *symbol = module ? dlsym(module, name) : NULL;
    if (module)
        NEXT(dlclose)(module);
    if (!symbol)
        dlerror();
    return symbol && !is_ours(symbol) ? symbol : NULL;
}

static int look_in_module(struct dl_phdr_info *module, size_t size, void *context)
{
    export_search *search = context;
    (void)size;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        loaded_module loaded = {module->dlpi_addr,
                                (const void *)(module->dlpi_addr + part->p_vaddr)};
        if (part->p_type == PT_DYNAMIC && loaded.dynamic != own_library()->l_ld)
            search->found = exported_by(loaded, search->name);
    }
    return search->found != NULL;
}

/* A tail call, or a library that does not name all that it needs, hides who is calling. */
static any_function *look_up_for_caller(const char *name, const void *caller)
{
    export_search search = {name, (any_function *)(uintptr_t)find_beside(caller, name)};
    if (!search.found)
        dl_iterate_phdr(look_in_module, &search);
    if (search.found)
        return search.found;
    dprintf(STDERR_FILENO, "wisp: the program calls %s, which none of its libraries has\n", name);
    _exit(127);
}

static caller_target *find_caller(const call_targets *targets, const void *caller)
{
    caller_target *known = WISPI_ACQUIRE(&targets->by_caller);
    while (known && known->caller != caller)
        known = known->next;
    return known;
}

any_function *look_up_target(call_targets *targets, const void *caller)
{
    unsigned closed = WISPI_LOAD(&libraries_closed);
    caller_target *known = find_caller(targets, caller);
    if (known && WISPI_ACQUIRE(&known->libraries_closed) == closed)
        return WISPI_LOAD(&known->function);
    any_function *found = (any_function *)(uintptr_t)dlsym(RTLD_NEXT, targets->name);
    WISPI_STORE(&targets->for_all, found);
    WISPI_RELEASE(&targets->libraries_closed, closed);
    if (found)
        return found;
    dlerror();
    found = look_up_for_caller(targets->name, caller);
    if (known) {
        WISPI_STORE(&known->function, found);
        WISPI_RELEASE(&known->libraries_closed, closed);
    } else if ((known = take_memory(sizeof *known))) {
        *known = (caller_target){WISPI_LOAD(&targets->by_caller), caller, found, closed};
        while (!WISPI_CAS(&targets->by_caller, &known->next, known))
            continue;
    }
    return found;
}
