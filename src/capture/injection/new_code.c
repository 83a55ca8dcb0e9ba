/* Finds the modules of a process that are yet to be patched, and patches them. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_INJECT

#include "base/system.h"
#include "capture/injection/host_process.h"
#include "symbols/identity.h"
#include "symbols/kept_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

typedef struct new_module {
    shelved_module *shelved;
    patched_module model;
} new_module;

/* A server's children all have the same files. */
static shelved_module *shelve(const host_process *host, const patch_work *work,
                              const process_mapping *mapping)
{
    uint64_t key = mapping->inode ^ (uint64_t)wispi_checksum(mapping->path, path_size_of(mapping))
                                        << 32;
    uint32_t known = wispi_map_get(work->files, key);
    if (known)
        return *WISPI_AT(shelved_module *, work->shelf->modules, known - 1);
    int handle = open_mapped_file(host->tid, mapping);
    identity found = handle < 0 ? (identity){0} : identify(handle, NULL);
    if (found.format != ELF_FORMAT) {
        if (handle >= 0)
            close_handle(handle);
        return NULL;
    }
    char *path = format_text("%.*s", (int)path_size_of(mapping), mapping->path);
    keep_file(path, found.build_id, handle);
    shelved_module *module = module_on_shelf(work->shelf, path, found.build_id);
    free(path);
    for (uint32_t i = 0; i < work->shelf->modules.count; i++)
        if (*WISPI_AT(shelved_module *, work->shelf->modules, i) == module)
            *wispi_map_at(work->files, key) = i + 1;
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
    char bytes[WISPI_PAGE] = "";
    read_at(host->memory, (mapping->start + mapping->end) / 2 / WISPI_PAGE * WISPI_PAGE, bytes,
            sizeof bytes);
    return (wispi_checksum(bytes, sizeof bytes) + (uint32_t)mapping->inode) | 1;
}

/* What has gone meanwhile, or whose process has, is no loss to tell of. */
static void tell_if_there(const host_process *host, const patch_work *work,
                          const new_module *module, const char *why)
{
    host_process now = {.pause.pid = host->pause.pid, .memory = host->memory, .stub = host->stub};
    bool is_there = false;
    if (survey_host(&now))
        EACH (const process_mapping, mapping, now.code)
            is_there |= mapping->inode == module->model.inode &&
                        module->model.base - mapping->start < mapping->end - mapping->start;
    if (is_there)
        work->tell_of_failure(work->context, module->shelved->path, why);
    now.memory = -1;
    close_host(&now);
}

void settle_inherited_code(host_process *host)
{
    agent_desk desk;
    patched_module module = {0};
    if (read_desk(host, &desk, offsetof(agent_desk, trace_path)))
        module.next = desk.first_module;
    for (size_t count = 0;
         module.next && count < MAX_MODULES &&
         read_at(host->memory, (uintptr_t)module.next, &module, sizeof module) == sizeof module;
         count++)
        EACH (const process_mapping, mapping, host->code)
            if (mapping->inode == module.inode && !module.is_changing &&
                mapping->file_offset - mapping->start == module.file_offset - module.base)
                *wispi_map_at(&host->settled, mapping->start) = check_of(host, mapping);
}

/* The mapping's first page may also hold another segment's end. */
static uint64_t bias_of(const shelved_module *module, const process_mapping *mapping)
{
    uint64_t last = mapping->end - WISPI_PAGE;
    return last - address_of_offset(module->file, mapping->file_offset + last - mapping->start);
}

static bool is_listed(const module_list *list, const listed_module *module)
{
    for (const listed_module *each = list->modules + list->count; each-- > list->modules;)
        if (each->start < module->end && module->start < each->end)
            return each->start <= module->start && module->end <= each->end &&
                   each->bias == module->bias &&
                   !strncmp(each->path, module->path, sizeof each->path);
    return false;
}

static listed_module describe_module(const shelved_module *module, const process_mapping *mapping)
{
    listed_module found = {mapping->start, mapping->end, .bias = bias_of(module, mapping)};
    snprintf(found.path, sizeof found.path, "%s", module->path);
    for (const char *at = module->build_id; *at && at[1] && found.id_size < sizeof found.build_id;
         at += 2)
        found.build_id[found.id_size++] = (char)strtol((char[]){at[0], at[1], 0}, NULL, 16);
    return found;
}

void list_modules(host_process *host, const patch_work *work)
{
    agent_desk desk;
    uint32_t check = 1;
    EACH (const process_mapping, mapping, host->code)
        check = check * 31 + wispi_checksum(mapping, offsetof(process_mapping, path));
    if (!host->agent || check == host->listed ||
        !read_desk(host, &desk, offsetof(agent_desk, trace_path)) || !desk.has_arrived)
        return;
    host->listed = check;
    uint64_t address = (uintptr_t)desk.listed, first = address + offsetof(module_list, modules);
    module_list *list = allocate(1, sizeof *list);
    read_at(host->memory, address, &list->count, sizeof list->count);
    list->count = WISPI_MIN(list->count, WISPI_COUNT(list->modules));
    read_at(host->memory, first, list->modules, list->count * sizeof(listed_module));
    EACH (const process_mapping, mapping, host->code) {
        const shelved_module *module = shelve(host, work, mapping);
        if (!module || list->count == WISPI_COUNT(list->modules))
            continue;
        listed_module next = list->modules[list->count] = describe_module(module, mapping);
        if (!is_listed(list, &next))
            write_at(host->memory, first + list->count++ * sizeof next, &next, sizeof next);
    }
    write_at(host->memory, address, &list->count, sizeof list->count);
    free(list);
}

static void consider(host_process *host, const patch_work *work, const process_mapping *mapping,
                     wispi_array *found)
{
    shelved_module *module = shelve(host, work, mapping);
    patch_plan header;
    if (module)
        make_plan(work->shelf, module, work->reader);
    if (!module || module->handle < 0 ||
        read_at(module->handle, 0, &header, sizeof header) != sizeof header)
        return;
    uint64_t base = bias_of(module, mapping) + header.base;
    if (base + header.low < mapping->start || base + header.low >= mapping->end)
        return;
    const patch_plan *plan = mmap(NULL, header.size, PROT_READ, MAP_PRIVATE, module->handle, 0);
    code_state state = plan == MAP_FAILED ? CHANGED : state_of_code(host, plan, base);
    if (plan != MAP_FAILED)
        munmap((void *)plan, header.size);
    new_module next = {module,
                       {.base = base,
                        .file_offset = mapping->file_offset + base - mapping->start,
                        .inode = mapping->inode,
                        .is_changing = true}};
    if (state == CHANGED)
        tell_if_there(host, work, &next, "has been changed in memory");
    if (state == AS_IN_FILE)
        *WISPI_PUSH(new_module, *found) = next;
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
        count += module->shelved->plan.patched || module->shelved->plan.detoured;
    return count;
}

void patch_new_code(host_process *host, const patch_work *work, wispi_array *found)
{
    wispi_array modules = {0};
    agent_desk desk;
    if (!found->count || !read_desk(host, &desk, offsetof(agent_desk, trace_path)))
        return;
    uint64_t last = (uintptr_t)desk.first_module;
    const char *why = NULL;
    EACH (const new_module, module, *found) {
        desk.errand = ERRAND_PLACE;
        desk.module = module->model;
        why = why ? why : run_errand(host, &desk, module->shelved->handle);
        resume_process(&host->pause);
        if (why || !desk.has_succeeded)
            tell_if_there(host, work, module, why ? why : "has no room near it for trampolines");
    }
    read_live_modules(host, last, &modules);
    int error = change_code(host, &modules, false);
    resume_process(&host->pause);
    EACH (const live_module, module, modules) {
        EACH (const new_module, each, *found)
            if (each->model.base == module->placed.base && (error || module->has_failed))
                tell_if_there(
                    host, work, each,
                    error ? describe_error(host, error)
                          : "changed while it was being patched, or the system forbids that");
    }
    free_live_modules(&modules);
}

#endif
