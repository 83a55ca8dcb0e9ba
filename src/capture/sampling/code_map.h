/* Where the sampled processes have their code, and what is known of each address in it. */
#ifndef SAMPLING_CODE_MAP_H
#define SAMPLING_CODE_MAP_H

#include "capture/proc/mappings.h"
#include "format/patch_plan.h"
#include "symbols/binary.h"

typedef struct code_module {
    char *build_id, *path;
    binary *file;
    bool was_opened;
    bool is_file;           /* Not the kernel, nor what a JIT compiler wrote. */
    int jit_map;            /* A handle plus one. */
    wispi_map places;       /* By address. */
    const patch_plan *plan; /* If it is the trampolines of --calls, mapped. */
    uint32_t patched;       /* The module that those belong to. */
} code_module;

typedef struct code_place {
    uint64_t address; /* As in its module's file. */
    uint32_t module;
    unwind_rule rule;
    const char *name; /* NULL if it is to come from the module's file. */
} code_place;

/* Modules and places are numbered from 1. Module 0 is code that has no file. */
typedef struct code_map {
    wispi_strings module_keys, file_keys;
    wispi_array modules_of_files; /* uint32_t, by file key. */
    wispi_array modules, places;
    size_t open_files;
    wispi_map sightings; /* How often the unwinder has met each of its doubtful guesses. */
} code_map;

typedef struct code_mapping {
    uint64_t start, end, file_offset;
    uint64_t bias; /* Once `has_bias`. */
    uint32_t module;
    bool has_bias;
} code_mapping;

void open_code_map(code_map *map);
void close_code_map(code_map *map);

/* Finds the module that a thread has mapped, and keeps its file open for naming. The id is NULL if
 * the kernel gave none. Returns zero unless it is an ELF file. */
uint32_t module_of_mapping(code_map *map, uint32_t tid, const process_mapping *mapping,
                           const char *build_id);
uint32_t module_without_file(code_map *map, const char *name);
/* Returns NULL if it cannot be read. */
binary *file_of_module(code_map *map, uint32_t number);

/* The name must outlast the map. */
uint32_t named_place(code_map *map, uint32_t module, uint64_t address, const char *name);
uint32_t place_in_module(code_map *map, uint32_t module, uint64_t address);

/* A space is a process's mappings, in order. A new one displaces what it covers. */
void add_mapping(wispi_array *space, code_mapping mapping);
/* These two give nothing if the process has no code there. The first sets the bias. */
code_mapping *mapping_at(code_map *map, wispi_array *space, uint64_t address);
uint32_t place_in_space(code_map *map, wispi_array *space, uint64_t address);
/* Returns zero unless the address is that of a module's variable. */
uint32_t place_of_data(code_map *map, wispi_array *space, uint64_t address);

static inline code_module *module_at(const code_map *map, uint32_t number)
{
    return WISPI_AT(code_module, map->modules, number);
}

static inline const code_place *place_at(const code_map *map, uint32_t number)
{
    return WISPI_AT(code_place, map->places, number - 1);
}

#endif
