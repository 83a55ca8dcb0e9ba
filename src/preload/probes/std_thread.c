#include "preload/probes/std_thread.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>

/* The argument is a std::thread::_State. Before its table of virtual functions comes its type, and
 * after the two destructors comes the one that runs it. */
enum { TYPE_SLOT = -1, RUN_SLOT = 2, MOST_WORDS = 32, PAGE = 4096 };

typedef struct code_search {
    uintptr_t address;
    const char *module;
} code_search;

static int look_in_module(struct dl_phdr_info *module, size_t size, void *context)
{
    code_search *search = context;
    (void)size;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && part->p_flags & PF_X &&
            search->address - module->dlpi_addr - part->p_vaddr < part->p_memsz)
            search->module = module->dlpi_name;
    return search->module != NULL;
}

/* Returns the path of the module that has code at this address, or NULL. */
static const char *module_with_code(uintptr_t address)
{
    code_search search = {address, NULL};
    dl_iterate_phdr(look_in_module, &search);
    return search.module;
}

/* A lambda's or an object's type is in the name of the virtual function. A pointer to a function is
 * only in the state, where the arguments come first. One to a virtual member is no address. */
static uintptr_t find_pointer(const uintptr_t *state, const char *type)
{
    const char *tuple = strstr(type, "St5tupleIJ"),
               *first = tuple ? tuple + strlen("St5tupleIJ") : "";
    bool is_member = *first == 'M';
    if (!is_member && strncmp(first, "PF", 2) != 0 && strncmp(first, "PDoF", 4) != 0)
        return 0;
    for (size_t i = 1; i < MOST_WORDS && (uintptr_t)(state + i) % PAGE; i++) {
        if (module_with_code(state[i]))
            return state[i];
        if (is_member && state[i] < PAGE && (uintptr_t)(state + i + 1) % PAGE && !state[i + 1])
            break;
    }
    return 0;
}

uintptr_t function_of_thread(uintptr_t routine, const void *argument)
{
    const char *module = module_with_code(routine);
    if (!module || !strstr(module, "/libstdc++.so"))
        return routine;
    const uintptr_t *state = argument, *virtuals = (const uintptr_t *)state[0];
    const char *const *type = (const char *const *)virtuals[TYPE_SLOT];
    uintptr_t function = type ? find_pointer(state, type[1]) : 0;
    return function ? function : virtuals[RUN_SLOT];
}
