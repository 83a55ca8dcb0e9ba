/* Patches each module as it is loaded, by the plan that `wisp record` makes for it. */
#include "preload/patched.h"

#include "preload/bridge.h"
#include "preload/probe.h"

#if CAN_BE_PATCHED

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* It lies at the start of its area, before its probes, its routines and its trampolines. A thread
 * may still know a probe of a library that is gone, so no area is ever unmapped. */
typedef struct patched_module {
    struct patched_module *next;
    const patch_plan *plan;
    const char *path; /* The recorder's one copy for this file. */
    uintptr_t base, file_offset, trampolines;
} patched_module;

static patched_module *modules;

static uintptr_t page_of(uintptr_t address)
{
    return address & ~(uintptr_t)(WISPI_PAGE - 1);
}

static const patched_module *module_of_probe(uintptr_t probe, const planned_function **function)
{
    for (const patched_module *each = WISPI_ACQUIRE(&modules); each; each = each->next) {
        uintptr_t number = (each->trampolines + (uintptr_t)place_of_probe(0) - probe) / PROBE_SIZE;
        if (number < each->plan->function_count) {
            *function = functions_of(each->plan) + number;
            return each;
        }
    }
    return NULL;
}

uintptr_t function_of_probe(uintptr_t probe)
{
    const planned_function *function;
    const patched_module *module = module_of_probe(probe, &function);
    return module ? module->base + function->start : 0;
}

static void add_to_distance(unsigned char *field, uintptr_t more)
{
    uint32_t distance;
    memcpy(&distance, field, sizeof distance);
    distance += (uint32_t)more;
    memcpy(field, &distance, sizeof distance);
}

/* Changes a copy of the pages, which then takes their place at one stroke. So no thread sees half
 * an instruction, and no page is writable and executable. The copy maps the same file, so that
 * profilers and debuggers still know it. Returns false if the code is not what was expected. */
static bool rewrite(const patched_module *module, const planned_patch *patches, size_t count,
                    uint32_t low, uint32_t high, bool restores)
{
    uintptr_t start = page_of(module->base + low);
    size_t size = page_of(module->base + high + WISPI_PAGE - 1) - start;
    struct stat status;
    int file = open(module->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    off_t offset = (off_t)(module->file_offset + start - module->base);
    bool has_file =
        file >= 0 && !fstat(file, &status) && status.st_size > offset + (off_t)(size - WISPI_PAGE);
    unsigned char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_POPULATE | (has_file ? 0 : MAP_ANONYMOUS),
                               has_file ? file : -1, has_file ? offset : 0);
    bool is_expected = copy != MAP_FAILED;
    if (file >= 0)
        close(file);
    if (is_expected)
        memcpy(copy, (const void *)start, size);
    for (const planned_patch *patch = patches; is_expected && patch < patches + count; patch++) {
        unsigned char jump[NEAR_JUMP_SIZE], *at = copy + (module->base + patch->at - start);
        if (restores && (patch->is_lasting || patch->at < low || patch->at + patch->size > high))
            continue;
        memcpy(jump, patch->jump, sizeof jump);
        if (patch->size == NEAR_JUMP_SIZE)
            add_to_distance(jump + 1, module->trampolines - module->base);
        is_expected = !memcmp(at, restores ? jump : patch->original, patch->size);
        memcpy(at, restores ? patch->original : jump, patch->size);
    }
    if (is_expected && !mprotect(copy, size, PROT_READ | PROT_EXEC) &&
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)start) != MAP_FAILED)
        return true;
    if (copy != MAP_FAILED)
        munmap(copy, size);
    return false;
}

/* Its cold part may be far away, and is of no account. */
void restore_function(const call_probe *probe)
{
    enum { LONGEST_FUNCTION = 1 << 17 };
    const planned_function *function;
    const patched_module *module = module_of_probe((uintptr_t)probe, &function);
    if (!module)
        return;
    const planned_patch *patches = patches_of(module->plan) + function->first_patch;
    uint32_t high = function->start;
    for (const planned_patch *patch = patches; patch < patches + function->patch_count; patch++)
        if (patch->at - function->start < LONGEST_FUNCTION)
            high = WISPI_MAX(high, patch->at + patch->size);
    rewrite(module, patches, function->patch_count, function->start, high, true);
}

/* A near jump reaches 2 GiB. The heap grows up from the program, so below comes first. */
static char *map_near(uintptr_t base, size_t size)
{
    const uintptr_t step = (uintptr_t)1 << 24, reach = (uintptr_t)1 << 30;
    for (uintptr_t i = 0; i < 2 * reach / step; i++) {
        uintptr_t hint =
            i < reach / step ? base - size - step / 8 - i * step : base + 2 * reach - i * step;
        if (hint > base + reach) /* It has gone below zero. */
            continue;
        char *area = mmap((void *)page_of(hint), size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (area == MAP_FAILED)
            return NULL;
        if ((uintptr_t)area - base + reach + reach / 4 < 2 * (reach + reach / 4))
            return area;
        munmap(area, size);
    }
    return NULL;
}

static patched_module *place_trampolines(patched_module model)
{
    const patch_plan *plan = model.plan;
    size_t below = page_of((uintptr_t)-place_of_probe(plan->function_count) + WISPI_PAGE - 1);
    char *area = map_near(model.base, below + plan->code_size);
    if (!area)
        return NULL;
    unsigned char *code = memcpy(area + below, trampolines_of(plan), plan->code_size);
    model.trampolines = (uintptr_t)code;
    for (uint32_t i = 0; i < plan->fixup_count; i++)
        add_to_distance(code + fixups_of(plan)[i], model.base - model.trampolines);
    if (!fill_routines((void (**)(void))(code + place_of_routine(0))) ||
        mprotect(code, plan->code_size, PROT_READ | PROT_EXEC)) {
        munmap(area, below + plan->code_size);
        return NULL;
    }
    model.next = modules;
    WISPI_RELEASE(&modules, (patched_module *)memcpy(area, &model, sizeof model));
    return modules;
}

/* A library that is loaded again, at the same place, finds its trampolines. */
static const char *apply_plan(const struct dl_phdr_info *loaded, const patch_plan *plan,
                              const char *path)
{
    patched_module model = {.plan = plan, .path = path, .base = loaded->dlpi_addr + plan->base};
    const patched_module *module = modules;
    for (const ElfW(Phdr) *at = loaded->dlpi_phdr; at < loaded->dlpi_phdr + loaded->dlpi_phnum;
         at++)
        if (at->p_type == PT_LOAD && plan->base >= at->p_vaddr &&
            plan->base + plan->high <= at->p_vaddr + at->p_filesz)
            model.file_offset = at->p_offset + plan->base - at->p_vaddr;
    if (!model.file_offset)
        return "is not what its file holds";
    while (module && (module->base != model.base || module->path != path ||
                      memcmp(module->plan, plan, sizeof *plan) != 0))
        module = module->next;
    for (uint32_t i = 0; module && i < plan->function_count; i++)
        ((call_probe *)(module->trampolines + (uintptr_t)place_of_probe(i)))->is_restored = 0;
    if (!module && !(module = place_trampolines(model)))
        return "has no room near it for trampolines";
    return rewrite(module, patches_of(module->plan), plan->patch_count, plan->low, plan->high,
                   false)
               ? NULL
               : "has been changed in memory, or the system forbids changing it";
}

static void patch_module(void *context)
{
    const struct dl_phdr_info *loaded = context;
    const char *path = NULL, *why = NULL;
    struct stat status;
    int handle = ask_for_plan((uintptr_t)loaded->dlpi_phdr, &path, &why);
    void *plan = handle < 0 || fstat(handle, &status)
                     ? MAP_FAILED
                     : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, handle, 0);
    if (handle >= 0)
        close(handle);
    if (plan != MAP_FAILED) {
        why = apply_plan(loaded, plan, path);
        if (!modules || modules->plan != plan)
            munmap(plan, (size_t)status.st_size);
    }
    if (why)
        note_escape(WISPI_GAP_ESCAPED, path, why);
}

/* The modules that a program starts with come first in the loader's list, and stay there. */
static size_t first_modules;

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

/* The first modules are patched together, before any of them can start a thread. */
static void patch_new_code(uintptr_t caller)
{
    int host_errno = errno;
    module_walk walk = {first_modules ? caller : 0, 0};
    if (is_probing(WISPI_PROBE_CALLS) && (caller || !first_modules)) {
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

/* A program that was built for gprof has its own. */
__attribute__((constructor)) static void patch_at_start(void)
{
    patch_new_code(0);
}

#endif
