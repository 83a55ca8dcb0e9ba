/* The modules that a recording's processes have, with what has been worked out about each. */
#ifndef PATCHING_SHELF_H
#define PATCHING_SHELF_H

#include "capture/patching/patterns.h"
#include "capture/patching/planner.h"
#include "symbols/binary.h"

typedef struct shelved_module {
    char *path, *build_id;
    binary *file; /* May be NULL. */
    bool is_planned, has_allocator;
    module_plan plan;
    int handle; /* Of the plan's bytes, or -1. */
} shelved_module;

typedef struct module_shelf {
    wispi_array *patterns;
    uint32_t probes;     /* WISPI_PROBE_CALLS and its like. */
    wispi_strings keys;  /* A build id and a path each. */
    wispi_array modules; /* shelved_module *, by key. */
} module_shelf;

shelved_module *module_on_shelf(module_shelf *shelf, const char *path, const char *build_id);
/* Names a function as a report does. The result is to be freed. */
symbol name_function(const shelved_module *module, uint64_t address);
bool is_function_wanted(module_shelf *shelf, const shelved_module *module, uint64_t address);
void forget_plan(shelved_module *module);
void free_shelf(module_shelf *shelf);

#endif
