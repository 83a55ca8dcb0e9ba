/* Finds the modules of a process that are yet to be patched, and patches them. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_INJECT

#include "base/system.h"
#include "capture/injection/host_process.h"
#include "symbols/identity.h"
#include "symbols/kept_files.h"

#include <stdlib.h>
#include <sys/mman.h>

typedef struct new_module {
    shelved_module *shelved;
    patched_module model;
} new_module;

static shelved_module *shelve(const host_process *host, module_shelf *shelf,
                              const process_mapping *mapping)
{
    int handle = open_mapped_file(host->tid, mapping);
    identity found = handle < 0 ? (identity){0} : identify(handle, NULL);
    if (found.format != ELF_FORMAT) {
        if (handle >= 0)
            close_handle(handle);
        return NULL;
    }
    char *path = format_text("%.*s", (int)path_size_of(mapping), mapping->path);
    keep_file(path, found.build_id, handle);
    shelved_module *module = module_on_shelf(shelf, path, found.build_id);
    free(path);
    return module;
}

typedef enum { AS_IN_FILE, PATCHED, CHANGED } code_state;

static code_state state_of_code(const host_process *host, const patch_plan *plan, uint64_t base)
{
    size_t size = plan->high - plan->low, differing = 0, jumps = 0;
    unsigned char *code = allocate(1, size);
    read_at(host->memory, base + plan->low, code, size);
    for (const planned_patch *each = patches_of(plan); each < patches_of(plan) + plan->patch_count;
         each++) {
        const unsigned char *at = code + each->at - plan->low;
        bool differs = memcmp(at, each->original, each->size) != 0;
        differing += differs;
        jumps += differs && *at == *each->jump;
    }
    free(code);
    return !differing ? AS_IN_FILE : jumps == differing && host->agent ? PATCHED : CHANGED;
}

/* A library that was closed and opened again has its file's bytes again. */
static uint32_t check_of(const host_process *host, const process_mapping *mapping)
{
    enum { PLACES = 4 };
    char bytes[PLACES][256] = {{0}};
    for (size_t i = 0; i < PLACES; i++)
        read_at(host->memory, mapping->start + (mapping->end - mapping->start) / PLACES * i,
                bytes[i], sizeof *bytes);
    return (wispi_checksum(bytes, sizeof bytes) + (uint32_t)mapping->inode) | 1;
}

static void consider(host_process *host, const patch_work *work, const process_mapping *mapping,
                     wispi_array *found)
{
    shelved_module *module = shelve(host, work->shelf, mapping);
    patch_plan header;
    if (module)
        make_plan(work->shelf, module, work->reader);
    if (!module || module->handle < 0 ||
        read_at(module->handle, 0, &header, sizeof header) != sizeof header)
        return;
    /* The mapping's first page may also hold another segment's end. */
    uint64_t last = mapping->end - WISPI_PAGE,
             last_offset = mapping->file_offset + last - mapping->start;
    uint64_t base = last - address_of_offset(module->file, last_offset) + header.base;
    if (base + header.low < mapping->start || base + header.low >= mapping->end)
        return;
    const patch_plan *plan = mmap(NULL, header.size, PROT_READ, MAP_PRIVATE, module->handle, 0);
    code_state state = plan == MAP_FAILED ? CHANGED : state_of_code(host, plan, base);
    if (plan != MAP_FAILED)
        munmap((void *)plan, header.size);
    if (state == CHANGED)
        work->tell_of_failure(work->context, module->path, "has been changed in memory");
    if (state == AS_IN_FILE)
        *WISPI_PUSH(new_module, *found) =
            (new_module){module,
                         {.base = base,
                          .file_offset = mapping->file_offset + base - mapping->start,
                          .inode = mapping->inode,
                          .is_changing = true}};
}

size_t plan_new_code(host_process *host, const patch_work *work, wispi_array *found)
{
    EACH (const process_mapping, mapping, host->code) {
        uint32_t check = check_of(host, mapping);
        if (wispi_map_get(&host->settled, mapping->start) != check)
            consider(host, work, mapping, found);
        *wispi_map_at(&host->settled, mapping->start) = check;
    }
    size_t count = 0;
    EACH (const new_module, module, *found)
        count += module->shelved->plan.patched != 0;
    return count;
}

void patch_new_code(host_process *host, const patch_work *work, wispi_array *found)
{
    wispi_array modules = {0};
    agent_desk desk;
    if (!found->count || !read_desk(host, &desk, offsetof(agent_desk, trace_path)))
        return;
    uint64_t last = (uintptr_t)desk.first_module;
    EACH (const new_module, module, *found) {
        desk.errand = ERRAND_PLACE;
        desk.module = module->model;
        const char *why = run_errand(host, &desk, module->shelved->handle);
        resume_process(&host->pause);
        if (why || !desk.has_succeeded)
            work->tell_of_failure(work->context, module->shelved->path,
                                  why ? why : "has no room near it for trampolines");
    }
    read_live_modules(host, last, &modules);
    int error = change_code(host, &modules, false);
    resume_process(&host->pause);
    EACH (const live_module, module, modules)
        EACH (const new_module, each, *found)
            if (each->model.base == module->placed.base && (error || !module->pages))
                work->tell_of_failure(work->context, each->shelved->path,
                                      error ? describe_error(host, error)
                                            : "has code that the system forbids changing");
    free_live_modules(&modules);
}

#endif
