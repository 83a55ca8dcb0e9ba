/* Writes patches into a running process, or takes them out, during short pauses. A kill of ours can
 * cut a write short at any page, so the order leaves code that works after each. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_INJECT

#include "base/system.h"
#include "capture/injection/host_process.h"

#include <errno.h>
#include <stdlib.h>

enum { LARGEST_PLAN = 1 << 30, SLICE = 1024, LONGEST_PAUSE_NS = 4000000 };

static bool is_mapped(const host_process *host, const live_module *module)
{
    uint64_t covered = module->start;
    EACH (const process_mapping, mapping, host->code)
        if (mapping->start <= covered && covered < mapping->end &&
            mapping->inode == module->placed.inode &&
            mapping->file_offset - mapping->start ==
                module->placed.file_offset - module->placed.base)
            covered = mapping->end;
    return covered >= module->start + module->size;
}

/* The process may have written anything there, and we may be root. */
static bool is_sound(const patch_plan *plan)
{
    uint64_t size = plan->code_end + (uint64_t)plan->function_count * sizeof(planned_function) +
                    (uint64_t)plan->patch_count * sizeof(planned_patch);
    if (size > plan->size || plan->code_end % 4 || plan->is_arm64 || plan->low > plan->high ||
        plan->high > LARGEST_PLAN)
        return false;
    for (uint32_t i = 0; i < plan->function_count; i++)
        if (!functions_of(plan)[i].patch_count ||
            (uint64_t)functions_of(plan)[i].first_patch + functions_of(plan)[i].patch_count >
                plan->patch_count)
            return false;
    for (const planned_patch *each = patches_of(plan); each < patches_of(plan) + plan->patch_count;
         each++)
        if ((each->size != NEAR_JUMP_SIZE && each->size != SHORT_JUMP_SIZE) ||
            each->at < plan->low || (uint64_t)each->at + each->size > plan->high)
            return false;
    return true;
}

static bool read_module(const host_process *host, live_module *module)
{
    patch_plan header;
    if (read_at(host->memory, module->address, &module->placed, sizeof module->placed) !=
            sizeof module->placed ||
        read_at(host->memory, (uintptr_t)module->placed.plan, &header, sizeof header) !=
            sizeof header ||
        header.size < sizeof header || header.size > LARGEST_PLAN)
        return false;
    module->plan = allocate(1, header.size);
    read_at(host->memory, (uintptr_t)module->placed.plan, module->plan, header.size);
    *module->plan = header;
    if (!is_sound(module->plan)) {
        free(module->plan);
        return false;
    }
    module->start = (module->placed.base + header.low) / WISPI_PAGE * WISPI_PAGE;
    module->size = (module->placed.base + header.high - module->start + WISPI_PAGE - 1) /
                   WISPI_PAGE * WISPI_PAGE;
    return true;
}

void read_live_modules(const host_process *host, uint64_t last, wispi_array *modules)
{
    agent_desk desk;
    live_module next = {0};
    if (read_desk(host, &desk, offsetof(agent_desk, trace_path)))
        next.address = (uintptr_t)desk.first_module;
    while (next.address && next.address != last && modules->count < MAX_MODULES &&
           read_module(host, &next)) {
        *WISPI_PUSH(live_module, *modules) = next;
        next = (live_module){.address = (uintptr_t)next.placed.next};
    }
}

void free_live_modules(wispi_array *modules)
{
    EACH (live_module, module, *modules)
        free(module->plan);
    wispi_array_free(modules);
}

/* Some consecutive functions of a module. */
typedef struct code_slice {
    live_module *module;
    const planned_function *first, *end;
    bool restores;
    unsigned char *pages; /* Room for all the module's. */
    enum { UNREAD, READ, CHANGED } * states;
} code_slice;

static size_t page_with(const live_module *module, const planned_patch *patch)
{
    return (module->placed.base + patch->at - module->start) / WISPI_PAGE;
}

static unsigned char *bytes_of(const host_process *host, const code_slice *slice,
                               const planned_patch *patch)
{
    const live_module *module = slice->module;
    size_t page = page_with(module, patch);
    if (slice->states[page] == UNREAD &&
        read_at(host->memory, module->start + page * WISPI_PAGE, slice->pages + page * WISPI_PAGE,
                WISPI_PAGE) != WISPI_PAGE)
        return NULL;
    slice->states[page] = WISPI_MAX(slice->states[page], READ);
    return slice->pages + (module->placed.base + patch->at - module->start);
}

static const planned_patch *first_patch_of(const code_slice *slice)
{
    return patches_of(slice->module->plan) + slice->first->first_patch;
}

static const planned_patch *end_of_patches(const code_slice *slice)
{
    return patches_of(slice->module->plan) + slice->end[-1].first_patch +
           slice->end[-1].patch_count;
}

/* No thread may be amid code that gets a patch, nor at a hole. */
static bool is_in_slice(const void *context, uint64_t address)
{
    const code_slice *slice = context;
    const live_module *module = slice->module;
    const planned_patch *each = first_patch_of(slice), *end = end_of_patches(slice);
    for (; address - module->start < module->size + UINT8_MAX && each < end; each++) {
        uint64_t inside = address - (module->placed.base + each->at);
        if (inside ? !slice->restores && inside < each->span : each->role == HOLE_PATCH)
            return true;
    }
    return false;
}

/* A write is whole within a page, so there the order does not matter. */
static int pass_of(const code_slice *slice, const planned_patch *patch, bool is_on_one_page)
{
    if (is_lasting(patch))
        return slice->restores ? 2 : is_on_one_page;
    return patch->role != COVERING_PATCH || is_on_one_page ? 1 : slice->restores ? 0 : 2;
}

static bool write_changed_pages(const host_process *host, const code_slice *slice)
{
    const live_module *module = slice->module;
    for (size_t page = 0, end; page < module->size / WISPI_PAGE; page = end + 1) {
        for (end = page; slice->states[end] == CHANGED;)
            slice->states[end++] = READ;
        size_t offset = page * WISPI_PAGE, size = (end - page) * WISPI_PAGE;
        if (size && write_at(host->memory, module->start + offset, slice->pages + offset, size) !=
                        (int64_t)size)
            return false;
    }
    return true;
}

static bool write_pass(const host_process *host, const code_slice *slice, int pass)
{
    const live_module *module = slice->module;
    int64_t shift = (int64_t)((uintptr_t)module->placed.plan - module->placed.base);
    for (const planned_function *function = slice->first; function < slice->end; function++) {
        const planned_patch *first = patches_of(module->plan) + function->first_patch;
        bool is_on_one_page = true;
        for (const planned_patch *each = first; each < first + function->patch_count; each++)
            is_on_one_page &= page_with(module, each) == page_with(module, first);
        for (const planned_patch *each = first; each < first + function->patch_count; each++) {
            unsigned char *at =
                pass_of(slice, each, is_on_one_page) == pass ? bytes_of(host, slice, each) : NULL;
            if (at && !(slice->restores && !memcmp(at, each->original, each->size)) &&
                swap_patch(module->plan, each, shift, at, slice->restores))
                slice->states[page_with(module, each)] = CHANGED;
        }
    }
    return write_changed_pages(host, slice);
}

static bool is_as_planned(const host_process *host, const code_slice *slice)
{
    for (const planned_patch *each = first_patch_of(slice); each < end_of_patches(slice); each++) {
        const unsigned char *at = bytes_of(host, slice, each);
        if (!at || memcmp(at, each->original, each->size) != 0)
            return false;
    }
    return true;
}

/* What was read before a thread ran is void. */
static int change_slice(host_process *host, const code_slice *slice)
{
    live_module *module = slice->module;
    if (host->pause.began_ns && !host->pause.is_kept &&
        wispi_os_monotonic_ns() - host->pause.began_ns > LONGEST_PAUSE_NS) {
        resume_process(&host->pause);
        sleep_ms(LONGEST_PAUSE_NS / 1000000);
    }
    for (int pass = 0; pass < 3 && !module->has_failed; pass++) {
        if (!pass || (pass == 2 && slice->restores)) {
            int error = pause_and_survey(
                host, (hazard){pass || !slice->restores ? is_in_slice : NULL, slice});
            if (error)
                return error;
            memset(slice->states, 0, module->size / WISPI_PAGE * sizeof *slice->states);
            module->has_failed =
                !is_mapped(host, module) || !(slice->restores || is_as_planned(host, slice));
        }
        module->has_failed = module->has_failed || !write_pass(host, slice, pass);
    }
    return 0;
}

/* A library that was loaded again has several modules, of which the newest has the patches. */
static bool is_superseded(const wispi_array *modules, const live_module *module)
{
    for (const live_module *newer = modules->items; newer < module; newer++)
        if (newer->start == module->start && newer->placed.inode == module->placed.inode)
            return true;
    return false;
}

int change_code(host_process *host, wispi_array *modules, bool restores)
{
    int error = 0;
    EACH (live_module, module, *modules) {
        const planned_function *end = functions_of(module->plan) + module->plan->function_count;
        code_slice slice = {module,
                            NULL,
                            functions_of(module->plan),
                            restores,
                            allocate(1, module->size),
                            allocate(module->size / WISPI_PAGE + 1, sizeof *slice.states)};
        module->has_failed = is_superseded(modules, module);
        while (!module->has_failed && !error && (slice.first = slice.end) < end) {
            slice.end += WISPI_MIN(SLICE, end - slice.first);
            error = change_slice(host, &slice);
        }
        write_at(host->memory, module->address + offsetof(patched_module, is_changing),
                 &(uint32_t){restores}, sizeof(uint32_t));
        free(slice.pages);
        free(slice.states);
    }
    return error;
}

#endif
