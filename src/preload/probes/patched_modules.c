/* Maps each module's plan near it, and changes its code while other threads may run that. */
#include "preload/patched.h"

#include "preload/allocator.h"

#if CAN_BE_PATCHED

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A thread may still know a probe of a library that is gone, so no area is ever unmapped. */
patched_module *patched_modules;

static uintptr_t page_of(uintptr_t address)
{
    return address & ~((uintptr_t)sysconf(_SC_PAGESIZE) - 1);
}

static size_t whole_pages(size_t size)
{
    return page_of(size + (size_t)sysconf(_SC_PAGESIZE) - 1);
}

const patched_module *module_of_probe(uintptr_t probe, const planned_function **function)
{
    for (const patched_module *each = WISPI_ACQUIRE(&patched_modules); each; each = each->next) {
        uintptr_t number = ((uintptr_t)probe_of(each, 0) - probe) / PROBE_SIZE;
        if (number < each->plan->function_count) {
            *function = functions_of(each->plan) + number;
            return each;
        }
    }
    return NULL;
}

/* It maps the same file if it can, so that profilers and debuggers still know it. */
static unsigned char *map_copy(const patched_module *module, uintptr_t start, size_t size)
{
    struct stat status;
    int file = open(path_of(module->plan), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    off_t offset = (off_t)(module->file_offset + start - module->base);
    bool has_file = file >= 0 && !fstat(file, &status) &&
                    status.st_size > offset + (off_t)page_of(size - 1) &&
                    (!module->inode || module->inode == status.st_ino);
    unsigned char *copy = MAP_FAILED;
    if (has_file || !module->inode)
        copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_POPULATE | (has_file ? 0 : MAP_ANONYMOUS),
                    has_file ? file : -1, has_file ? offset : 0);
    if (file >= 0)
        close(file);
    return copy == MAP_FAILED ? NULL : memcpy(copy, (const void *)start, size);
}

/* Changes a copy of the pages, which then takes their place at one stroke. So no thread sees half
 * an instruction, and no page is writable and executable. */
static bool rewrite(const patched_module *module, const planned_patch *patches, size_t count,
                    uint32_t low, uint32_t high, bool restores)
{
    uintptr_t start = page_of(module->base + low);
    size_t size = whole_pages(module->base + high - start);
    int64_t shift = (int64_t)((uintptr_t)module->plan - module->base);
    unsigned char *copy = map_copy(module, start, size);
    bool is_expected = copy;
    for (const planned_patch *patch = patches; is_expected && patch < patches + count; patch++)
        if (!restores ||
            (!is_lasting(patch) && patch->at >= low && patch->at + patch->size <= high))
            is_expected = swap_patch(module->plan, patch, shift,
                                     copy + (module->base + patch->at - start), restores);
    if (is_expected)
        __builtin___clear_cache((char *)copy, (char *)copy + size);
    if (is_expected && !mprotect(copy, size, PROT_READ | PROT_EXEC) &&
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)start) != MAP_FAILED)
        return true;
    if (copy)
        munmap(copy, size);
    return false;
}

bool apply_patches(const patched_module *module)
{
    const patch_plan *plan = module->plan;
    return rewrite(module, patches_of(plan), plan->patch_count, plan->low, plan->high, false);
}

void restore_module(const patched_module *module)
{
    const patch_plan *plan = module->plan;
    for (uint32_t i = 0; i < plan->function_count; i++)
        WISPI_STORE(&probe_of(module, i)->is_restored, 1);
    rewrite(module, patches_of(plan), plan->patch_count, plan->low, plan->high, true);
}

/* Its cold part may be far away. That can stay, unless it covers a ret. */
bool restore_function(const call_probe *probe)
{
    enum { LONGEST_FUNCTION = 1 << 17 };
    const planned_function *function;
    const patched_module *module = module_of_probe((uintptr_t)probe, &function);
    if (WISPI_LOAD(&module->is_changing))
        return false;
    const planned_patch *patches = patches_of(module->plan) + function->first_patch;
    uint32_t high = function->start;
    for (const planned_patch *patch = patches; patch < patches + function->patch_count; patch++) {
        if (patch->at - function->start < LONGEST_FUNCTION)
            high = WISPI_MAX(high, patch->at + patch->size);
        else if (patch->role == COVERING_PATCH)
            return true;
    }
    rewrite(module, patches, function->patch_count, function->start, high, true);
    return true;
}

/* A jump reaches 2 GiB, or 128 MiB on arm64. The heap grows up from the program, so below comes
 * first. */
static char *map_near(const patched_module *model, size_t size)
{
    const uintptr_t reach = (uintptr_t)1 << (model->plan->is_arm64 ? 26 : 30), step = reach / 64;
    uintptr_t base = model->base;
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

patched_module *place_plan(patched_module model, int handle)
{
    const patch_plan *plan = model.plan;
    size_t below = whole_pages((size_t)-place_of_probe(plan->function_count + plan->detour_count));
    char *area = map_near(&model, below + plan->size);
    if (!area)
        return NULL;
    unsigned char *code = handle < 0 ? memcpy(area + below, plan, plan->size)
                                     : mmap(area + below, plan->size, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_FIXED, handle, 0);
    model.plan = (const patch_plan *)code;
    for (uint32_t i = 0; code != MAP_FAILED && i < plan->fixup_count; i++)
        add_to_distance(plan, code + fixups_of(plan)[i], (int64_t)(model.base - (uintptr_t)code));
    if (code == MAP_FAILED || !fill_routines((void (**)(void))(code + place_of_routine(0))) ||
        mprotect(code, plan->size, PROT_READ | PROT_EXEC)) {
        munmap(area, below + plan->size);
        return NULL;
    }
    __builtin___clear_cache((char *)code, (char *)code + plan->code_end);
    for (uint32_t i = 0; i < plan->function_count; i++)
        if (functions_of(plan)[i].entry_depth)
            probe_of(&model, i)->entry_depth = functions_of(plan)[i].entry_depth;
    prepare_detours(&model);
    model.next = patched_modules;
    WISPI_RELEASE(&patched_modules, (patched_module *)memcpy(area, &model, sizeof model));
    return patched_modules;
}

#endif
