/* Patches each module as it is loaded, by the plan that `wisp record` makes for it. */
#include "preload/patched.h"

#include "preload/bridge.h"
#include "preload/probe.h"

#if CAN_BE_PATCHED

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static patched_module *module_with(const struct dl_phdr_info *loaded, const patch_plan *plan)
{
    patched_module *module = patched_modules;
    while (module && (module->base != loaded->dlpi_addr + plan->base ||
                      memcmp(module->plan, plan, sizeof *plan) != 0 ||
                      memcmp(functions_of(module->plan), functions_of(plan),
                             plan->size - plan->code_end) != 0))
        module = module->next;
    return module;
}

/* A library that is loaded again, at the same place, finds its trampolines. */
static const char *apply_plan(const struct dl_phdr_info *loaded, const patch_plan *plan, int handle)
{
    patched_module model = {.plan = plan, .base = loaded->dlpi_addr + plan->base};
    patched_module *module = module_with(loaded, plan);
    for (const ElfW(Phdr) *at = loaded->dlpi_phdr; at < loaded->dlpi_phdr + loaded->dlpi_phnum;
         at++)
        if (at->p_type == PT_LOAD && plan->base >= at->p_vaddr &&
            plan->base + plan->high <= at->p_vaddr + at->p_filesz)
            model.file_offset = at->p_offset + plan->base - at->p_vaddr;
    if (!model.file_offset)
        return "is not what its file holds";
    for (uint32_t i = 0; module && i < plan->function_count; i++)
        probe_of(module, i)->is_restored = 0;
    if (!module && !(module = place_plan(model, handle)))
        return "has no room near it for trampolines";
    if (!module->unwinding)
        describe_trampolines(module);
    module->is_applied = apply_patches(module);
    return module->is_applied ? NULL
                              : "has been changed in memory, or the system forbids changing it";
}

static void follow_plan(const struct dl_phdr_info *loaded, bool is_too_late)
{
    int handle;
    const patch_plan *plan = ask_for_plan((uintptr_t)loaded->dlpi_phdr, &handle);
    if (!plan)
        return;
    const char *why = !is_too_late                ? apply_plan(loaded, plan, handle)
                      : module_with(loaded, plan) ? NULL
                                                  : "was linked without the start files, so Wisp "
                                                    "did not hear that it was loaded";
    /* The interposers stand in for the C library's detours. */
    if (why && (is_probing(WISPI_PROBE_CALLS) || !plan->is_runtime))
        note_escape(WISPI_GAP_ESCAPED, path_of(plan), why);
    munmap((void *)plan, plan->size);
    if (handle >= 0)
        close(handle);
}

static void patch_module(void *loaded)
{
    follow_plan(loaded, false);
}

/* The modules that a program starts with come first in the loader's list, and stay there. */
static size_t first_modules;
static pid_t first_process; /* In a forked child, the loader's lock may be held for good. */

typedef struct module_walk {
    uintptr_t caller; /* Or zero, for all modules. */
    size_t count;
} module_walk;

static int visit_module(struct dl_phdr_info *loaded, size_t size, void *context)
{
    module_walk *walk = context;
    bool is_it = !walk->caller;
    (void)size;
    for (const ElfW(Phdr) *at = loaded->dlpi_phdr; at < loaded->dlpi_phdr + loaded->dlpi_phnum;
         at++)
        is_it |=
            at->p_type == PT_LOAD && walk->caller - loaded->dlpi_addr - at->p_vaddr < at->p_memsz;
    if (++walk->count > first_modules && is_it)
        run_aside(patch_module, loaded);
    return is_it && walk->caller;
}

static void note_first_process(void *unused)
{
    (void)unused;
    first_process = getpid();
}

/* The first modules are patched together, before any of them can start a thread. */
static void patch_new_code(uintptr_t caller)
{
    int host_errno = errno;
    module_walk walk = {first_modules ? caller : 0, 0};
    if (is_probing(WISPI_PROBE_CALLS | WISPI_PROBE_HEAP) && (caller || !first_modules)) {
        if (!first_modules)
            run_aside(note_first_process, NULL);
        dl_iterate_phdr(visit_module, &walk);
        first_modules = first_modules ? first_modules : walk.count;
    }
    errno = host_errno;
}

/* For gprof's sake, each module's _init calls this before the module's constructors run. */
EXPORTED void __gmon_start__(void);
EXPORTED void __gmon_start__(void)
{
    patch_new_code((uintptr_t)__builtin_return_address(0));
}

static int check_module(struct dl_phdr_info *loaded, size_t size, void *count)
{
    bool is_patched = false;
    (void)size;
    for (const patched_module *each = patched_modules; each; each = each->next)
        is_patched |= each->base - each->plan->base == loaded->dlpi_addr;
    if (++*(size_t *)count > first_modules && !is_patched)
        follow_plan(loaded, true);
    return 0;
}

static void check_modules(void *unused)
{
    (void)unused;
    if (getpid() == first_process)
        dl_iterate_phdr(check_module, &(size_t){0});
}

__attribute__((destructor)) static void look_for_missed_modules(void)
{
    if (first_modules && try_system_calls()) {
        end_system_calls();
        run_aside(check_modules, NULL);
    }
}

/* A program that was built for gprof has its own. */
__attribute__((constructor)) void patch_at_start(void)
{
    patch_new_code(0);
}

bool has_patched_at_start(void)
{
    return first_modules || (known_probes && !is_probing(WISPI_PROBE_HEAP));
}

#endif
