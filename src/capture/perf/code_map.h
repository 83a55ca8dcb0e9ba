/* Where the sampled processes have their code, and what is known of each address in it. */
#ifndef PERF_CODE_MAP_H
#define PERF_CODE_MAP_H

#include "symbols/binary.h"

typedef struct code_module {
    char *build_id, *path;
    binary *file;
    bool was_opened;
    wispi_map places; /* By address. */
} code_module;

typedef struct code_place {
    uint64_t address; /* As in its module's file. */
    uint32_t module;
    unwind_rule rule;
} code_place;

/* Modules and places are numbered from 1. Module 0 is code that has no file. */
typedef struct code_map {
    wispi_strings module_keys;
    wispi_array modules, places;
    size_t open_files;
} code_map;

typedef struct code_mapping {
    uint64_t start, end, file_offset;
    uint64_t bias; /* Once `has_bias`. */
    uint32_t module;
    bool has_bias;
} code_mapping;

void open_code_map(code_map *map);
void close_code_map(code_map *map);

/* Takes the path as the kernel gives it, and a NULL id if it gave none. */
uint32_t module_for(code_map *map, const char *path, const char *build_id);
uint32_t place_in_module(code_map *map, uint32_t module, uint64_t address);

/* A space is a process's mappings, in order. A new one displaces what it covers. */
void add_mapping(wispi_array *space, code_mapping mapping);
/* Zero if the process has no code there. */
uint32_t place_in_space(code_map *map, wispi_array *space, uint64_t address);

static inline code_module *module_at(const code_map *map, uint32_t number)
{
    return WISPI_AT(code_module, map->modules, number);
}

static inline const code_place *place_at(const code_map *map, uint32_t number)
{
    return WISPI_AT(code_place, map->places, number - 1);
}

#endif
