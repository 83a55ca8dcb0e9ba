#include "symbols/elf.h"

#if HAVE_LIBDW

#include "base/memory.h"
#include "symbols/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <unistd.h>

char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

struct elf_file {
    Dwfl *session;
    Dwfl_Module *module;
    wispi_map symbols; /* By address: an index into the symbol table. */
    debug_index debug;
    Dwarf_Addr debug_bias;
};

/* libdw's own lookup reads the whole table for each address. An undefined symbol has an address
 * if the program has a stub that stands for it. */
static void index_symbols(elf_file *file)
{
    for (int i = 1, count = dwfl_module_getsymtab(file->module); i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(file->module, i, &entry, &address, NULL, NULL, NULL);
        if (!name || !*name || !address || GELF_ST_TYPE(entry.st_info) != STT_FUNC)
            continue;
        uint32_t *known = wispi_map_at(&file->symbols, address);
        if (!*known || GELF_ST_BIND(entry.st_info) == STB_GLOBAL)
            *known = (uint32_t)i;
    }
}

elf_file *open_elf(const char *path, int handle)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    elf_file *file = allocate(1, sizeof *file);
    file->session = dwfl_begin(&callbacks);
    file->module = dwfl_report_elf(file->session, path, path, handle, 0, true);
    if (!file->module)
        close(handle);
    if (!file->module || dwfl_report_end(file->session, NULL, NULL)) {
        close_elf(file);
        return NULL;
    }
    index_debug_info(&file->debug, dwfl_module_getdwarf(file->module, &file->debug_bias));
    index_symbols(file);
    return file;
}

void close_elf(elf_file *file)
{
    free_debug_index(&file->debug);
    wispi_map_free(&file->symbols);
    dwfl_end(file->session);
    free(file);
}

/* Without what compilers and linkers add, such as .lto_priv.0 or @GLIBC_2.2.5. */
static char *readable_name(const char *raw)
{
    char *name = format_text("%.*s", (int)strcspn(raw + 1, ".@") + 1, raw);
    char *demangled = strncmp(name, "_Z", 2) ? NULL : __cxa_demangle(name, NULL, NULL, NULL);
    if (demangled)
        free(name);
    return demangled ? demangled : name;
}

bool find_elf_function(elf_file *file, uint64_t address, symbol *found)
{
    Dwarf_Die *function = function_starting_at(&file->debug, address - file->debug_bias);
    int index = (int)wispi_map_get(&file->symbols, address), line = 0;
    const char *name = function ? dwarf_diename(function) : NULL;
    GElf_Sym entry;
    GElf_Addr value;
    if (index)
        name = dwfl_module_getsym_info(file->module, index, &entry, &value, NULL, NULL, NULL);
    if (!name || !*name)
        return false;
    if (function)
        dwarf_decl_line(function, &line);
    *found =
        (symbol){readable_name(name), function ? declaring_file(function) : NULL, (uint32_t)line};
    return true;
}

uint32_t elf_nesting_at(elf_file *file, uint64_t address)
{
    return inlined_nesting_at(&file->debug, address - file->debug_bias);
}

#endif
