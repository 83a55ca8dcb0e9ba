#include "capture/patching/shelf.h"

#include "base/memory.h"
#include "base/system.h"
#include "symbols/kept_files.h"

#include <inttypes.h>
#include <stdlib.h>

shelved_module *module_on_shelf(module_shelf *shelf, const char *path, const char *build_id)
{
    char *key = format_text("%s %s", build_id, path);
    uint32_t number = wispi_intern(&shelf->keys, wispi_c_string(key));
    const char *why;
    free(key);
    if (number == shelf->modules.count) {
        shelved_module *module = allocate(1, sizeof *module);
        keep_file_at(path);
        *module = (shelved_module){copy_text(path), copy_text(build_id),
                                   open_binary(path, build_id, UINT64_MAX, &why), .handle = -1};
        *WISPI_PUSH(shelved_module *, shelf->modules) = module;
    }
    return *WISPI_AT(shelved_module *, shelf->modules, number);
}

symbol name_function(const shelved_module *module, uint64_t address)
{
    symbol found = {0};
    if (!module->file || !find_function(module->file, address, &found))
        found.name = format_text("%s+0x%" PRIx64,
                                 wispi_file_name(wispi_c_string(module->path)).bytes, address);
    return found;
}

bool is_function_wanted(module_shelf *shelf, const shelved_module *module, uint64_t address)
{
    symbol found = name_function(module, address);
    bool wanted = is_wanted(shelf->patterns, found.name, found.file, module->path);
    free_symbol(&found);
    return wanted;
}

void forget_plan(shelved_module *module)
{
    if (module->handle >= 0)
        close_handle(module->handle);
    wispi_array_free(&module->plan.bytes);
    for (size_t i = 0; i < LEAVING_REASONS; i++)
        wispi_array_free(module->plan.left + i);
    *module = (shelved_module){module->path, module->build_id, module->file, .handle = -1};
}

void free_shelf(module_shelf *shelf)
{
    EACH (shelved_module *, module, shelf->modules) {
        forget_plan(*module);
        close_binary((*module)->file);
        free((*module)->path);
        free((*module)->build_id);
        free(*module);
    }
    wispi_array_free(&shelf->modules);
    wispi_strings_free(&shelf->keys);
}
