#include "capture/sampling/code_map.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "base/system.h"
#include "symbols/identity.h"
#include "symbols/kept_files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

/* A build runs any number of programs. */
enum { MAX_OPEN_FILES = 200 };

void open_code_map(code_map *map)
{
    *map = (code_map){0};
    wispi_intern(&map->module_keys, wispi_c_string(""));
    WISPI_PUSH(code_module, map->modules);
}

static void close_files(code_map *map)
{
    EACH (code_module, module, map->modules) {
        close_binary(module->file);
        module->file = NULL;
        module->was_opened = false;
    }
    map->open_files = 0;
}

void close_code_map(code_map *map)
{
    close_files(map);
    EACH (code_module, module, map->modules) {
        free(module->build_id);
        free(module->path);
        wispi_map_free(&module->places);
        if (module->plan)
            munmap((void *)module->plan, module->plan->size);
    }
    wispi_array_free(&map->modules);
    wispi_array_free(&map->places);
    wispi_map_free(&map->sightings);
    wispi_array_free(&map->modules_of_files);
    wispi_strings_free(&map->module_keys);
    wispi_strings_free(&map->file_keys);
}

static uint32_t find_module(code_map *map, const char *path, const char *build_id, bool is_file)
{
    char *key = format_text("%s %s", build_id, path);
    uint32_t number = wispi_intern(&map->module_keys, wispi_c_string(key));
    if (number == map->modules.count)
        *WISPI_PUSH(code_module, map->modules) = (code_module){
            .build_id = copy_text(build_id), .path = copy_text(path), .is_file = is_file};
    free(key);
    return number;
}

uint32_t module_without_file(code_map *map, const char *name)
{
    return find_module(map, name, "", false);
}

/* Returns zero unless we have planned this. */
static uint32_t add_trampolines(code_map *map, const process_mapping *mapping)
{
    char *path = format_text("%.*s", (int)path_size_of(mapping), mapping->path);
    int handle = strstr(path, "/memfd:" PLAN_FILE_NAME) == path ? open_kept_file(path, "") : -1;
    patch_plan header;
    const patch_plan *plan =
        handle >= 0 && read_at(handle, 0, &header, sizeof header) == sizeof header
            ? mmap(NULL, header.size, PROT_READ, MAP_PRIVATE, handle, 0)
            : MAP_FAILED;
    uint32_t number = plan == MAP_FAILED ? 0 : find_module(map, path, "", false);
    if (number) {
        uint32_t patched = find_module(map, path_of(plan), build_id_of(plan), true);
        module_at(map, number)->plan = plan;
        module_at(map, number)->patched = patched;
    }
    if (handle >= 0)
        close_handle(handle);
    free(path);
    return number;
}

static uint32_t add_file(code_map *map, uint32_t tid, const process_mapping *mapping,
                         const char *build_id)
{
    uint32_t trampolines = add_trampolines(map, mapping);
    if (trampolines)
        return trampolines;
    int handle = open_mapped_file(tid, mapping);
    identity found = handle < 0 ? (identity){0} : identify(handle, NULL);
    bool is_right = found.format == ELF_FORMAT && (!build_id || !strcmp(build_id, found.build_id));
    char *path = format_text("%.*s", (int)path_size_of(mapping), mapping->path);
    size_t before = map->modules.count;
    uint32_t number = is_right || build_id
                          ? find_module(map, path, build_id ? build_id : found.build_id, true)
                          : 0;
    /* With no build id, only its path can tell a rebuilt file from the one before. */
    if (number && number < before && !found.is_unique && !build_id) {
        free(path);
        path = format_text("%s~%zu", module_at(map, number)->path, before);
        number = find_module(map, path, "", true);
    }
    if (is_right)
        keep_file(path, found.build_id, handle);
    else if (handle >= 0)
        close_handle(handle);
    free(path);
    return number;
}

uint32_t module_of_mapping(code_map *map, uint32_t tid, const process_mapping *mapping,
                           const char *build_id)
{
    char vdso_id[WISPI_MAX_BUILD_ID];
    bool is_kernels = !strcmp(mapping->path, "[vdso]");
    char *key = format_text("%s %" PRIu64 " %.*s", build_id ? build_id : "", mapping->inode,
                            (int)path_size_of(mapping), mapping->path);
    uint32_t file = wispi_intern(&map->file_keys, wispi_c_string(key));
    free(key);
    if (file == map->modules_of_files.count) {
        uint32_t number = !is_kernels ? add_file(map, tid, mapping, build_id)
                          : read_elf_id(VDSO_NAME, vdso_id)
                              ? find_module(map, VDSO_NAME, vdso_id, true)
                              : 0;
        *WISPI_PUSH(uint32_t, map->modules_of_files) = number;
    }
    return *WISPI_AT(uint32_t, map->modules_of_files, file);
}

binary *file_of_module(code_map *map, uint32_t number)
{
    code_module *module = module_at(map, number);
    const char *why;
    if (!module->is_file || module->was_opened)
        return module->file;
    if (map->open_files == MAX_OPEN_FILES)
        close_files(map);
    module->was_opened = true;
    module->file = open_binary(module->path, module->build_id, UINT64_MAX, &why);
    map->open_files += module->file != NULL;
    return module->file;
}

static int against_origin(const void *offset, const void *item)
{
    const planned_origin *origin = item;
    return *(const uint64_t *)offset < origin->at ? -1 : *(const uint64_t *)offset >= origin[1].at;
}

/* A trampoline's instruction counts as the one that it stands for, with what the probe has pushed.
 */
static code_place place_in_trampolines(code_map *map, const code_module *module, uint64_t offset)
{
    const planned_origin *first = origins_of(module->plan);
    size_t last = module->plan->origin_count - 1;
    const planned_origin *found = bsearch(&offset, first, last, sizeof *first, against_origin);
    found = found ? found : first + last;
    code_place place = {module->plan->base + found->origin +
                            (found->is_copy ? offset - found->at : 0),
                        module->patched,
                        {0},
                        NULL};
    place.rule = rule_at(file_of_module(map, place.module), place.address);
    if (kind_of_rule(place.rule) == RULE_FROM_SP)
        place.rule.kind_and_offset += found->pushed;
    if (module->plan->is_arm64 && found->pushed)
        place.rule = (unwind_rule){RULE_FROM_SP + found->pushed, -1, 0};
    return place;
}

uint32_t place_in_module(code_map *map, uint32_t module, uint64_t address)
{
    uint32_t *number = wispi_map_at(&module_at(map, module)->places, address);
    if (!*number) {
        *WISPI_PUSH(code_place, map->places) =
            module_at(map, module)->plan
                ? place_in_trampolines(map, module_at(map, module), address)
                : (code_place){address, module, rule_at(file_of_module(map, module), address),
                               NULL};
        *number = (uint32_t)map->places.count;
    }
    return *number;
}

uint32_t named_place(code_map *map, uint32_t module, uint64_t address, const char *name)
{
    uint32_t number = place_in_module(map, module, address);
    WISPI_AT(code_place, map->places, number - 1)->name = name;
    return number;
}

static size_t first_ending_after(const wispi_array *space, uint64_t address)
{
    size_t low = 0, high = space->count;
    WISPI_BISECT(low, high, WISPI_AT(code_mapping, *space, middle)->end <= address);
    return low;
}

void add_mapping(wispi_array *space, code_mapping mapping)
{
    const code_mapping *all = space->items;
    size_t first = first_ending_after(space, mapping.start), end = first, count = 0;
    code_mapping pieces[3];
    while (end < space->count && all[end].start < mapping.end)
        end++;
    if (first < end && all[first].start < mapping.start) {
        pieces[count] = all[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < end && all[end - 1].end > mapping.end) {
        pieces[count] = all[end - 1];
        pieces[count].file_offset += mapping.end - pieces[count].start;
        pieces[count++].start = mapping.end;
    }
    size_t after = space->count - end;
    wispi_extend(space, sizeof mapping, count);
    memmove(WISPI_AT(code_mapping, *space, first + count), WISPI_AT(code_mapping, *space, end),
            after * sizeof mapping);
    memcpy(WISPI_AT(code_mapping, *space, first), pieces, count * sizeof mapping);
    space->count = first + count + after;
}

code_mapping *mapping_at(code_map *map, wispi_array *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);
    code_mapping *mapping = index < space->count ? WISPI_AT(code_mapping, *space, index) : NULL;
    if (!mapping || address < mapping->start)
        return NULL;
    if (module_at(map, mapping->module)->plan)
        mapping->bias = mapping->start - mapping->file_offset;
    /* Not from the mapping's start, since its first page may also hold another segment's end. */
    if (!mapping->has_bias && module_at(map, mapping->module)->is_file) {
        uint64_t offset = mapping->file_offset + (address - mapping->start);
        mapping->bias = address - address_of_offset(file_of_module(map, mapping->module), offset);
        mapping->has_bias = true;
    }
    return mapping;
}

uint32_t place_in_space(code_map *map, wispi_array *space, uint64_t address)
{
    const code_mapping *mapping = mapping_at(map, space, address);
    return mapping ? place_in_module(map, mapping->module, address - mapping->bias) : 0;
}

/* A module's data follows its code. */
uint32_t place_of_data(code_map *map, wispi_array *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);
    const code_mapping *before = index ? WISPI_AT(code_mapping, *space, index - 1) : NULL;
    const code_mapping *code =
        before ? mapping_at(map, space, before->start + (before->end - before->start) / 2) : NULL;
    return code && is_loaded_address(file_of_module(map, code->module), address - code->bias)
               ? place_in_module(map, code->module, address - code->bias)
               : 0;
}

#endif
