#include "capture/perf/code_map.h"

#include "base/memory.h"

#include <stdlib.h>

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
    }
    wispi_array_free(&map->modules);
    wispi_array_free(&map->places);
    wispi_strings_free(&map->module_keys);
}

uint32_t module_for(code_map *map, const char *path, const char *build_id)
{
    char found_id[WISPI_MAX_BUILD_ID];
    if (!strcmp(path, "[vdso]"))
        path = VDSO_NAME;
    if (!build_id && !read_elf_id(path, found_id))
        return 0;
    build_id = build_id ? build_id : found_id;
    char *key = format_text("%s %s", build_id, path);
    uint32_t number = wispi_intern(&map->module_keys, wispi_c_string(key));
    if (number == map->modules.count)
        *WISPI_PUSH(code_module, map->modules) =
            (code_module){.build_id = copy_text(build_id), .path = copy_text(path)};
    free(key);
    return number;
}

/* NULL if it cannot be read. */
static binary *file_of_module(code_map *map, uint32_t number)
{
    code_module *module = module_at(map, number);
    const char *why;
    if (!number || module->was_opened)
        return module->file;
    if (map->open_files == MAX_OPEN_FILES)
        close_files(map);
    module->was_opened = true;
    module->file = open_binary(module->path, module->build_id, UINT64_MAX, &why);
    map->open_files += module->file != NULL;
    return module->file;
}

uint32_t place_in_module(code_map *map, uint32_t module, uint64_t address)
{
    uint32_t *number = wispi_map_at(&module_at(map, module)->places, address);
    if (!*number) {
        *WISPI_PUSH(code_place, map->places) =
            (code_place){address, module, rule_at(file_of_module(map, module), address)};
        *number = (uint32_t)map->places.count;
    }
    return *number;
}

static size_t first_ending_after(const wispi_array *space, uint64_t address)
{
    size_t low = 0, high = space->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (WISPI_AT(code_mapping, *space, middle)->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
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

uint32_t place_in_space(code_map *map, wispi_array *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);
    code_mapping *mapping = index < space->count ? WISPI_AT(code_mapping, *space, index) : NULL;
    if (!mapping || address < mapping->start)
        return 0;
    /* Not from the mapping's start, since its first page may also hold another segment's end. */
    if (mapping->module && !mapping->has_bias) {
        uint64_t offset = mapping->file_offset + (address - mapping->start);
        mapping->bias = address - address_of_offset(file_of_module(map, mapping->module), offset);
        mapping->has_bias = true;
    }
    return place_in_module(map, mapping->module, address - mapping->bias);
}
