#include "symbols/binary.h"

#include "base/memory.h"

#include <stdlib.h>

void free_symbol(symbol *found)
{
    free(found->name);
    free(found->file);
}

#ifdef HAVE_LIBDW

#include "symbols/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

struct binary {
    Dwfl *session;
    Dwfl_Module *module;
    wispi_map symbols; /* By address: an index into the symbol table. */
    debug_index debug;
    Dwarf_Addr debug_bias;
};

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
    const unsigned char *bytes;
    GElf_Addr address;
    int size = dwfl_module_build_id(module, &bytes, &address);
    if (strlen(wanted) != 2 * (size_t)WISPI_MAX(size, 0))
        return false;
    for (int i = 0; i < size; i++, wanted += 2)
        if (strtol((char[]){wanted[0], wanted[1], 0}, NULL, 16) != bytes[i])
            return false;
    return true;
}

/* Not the time of writing, which an older file keeps when it is moved or copied into place. */
static uint64_t changed_at(const struct stat *status)
{
    return (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
}

/* libdw's own lookup reads the whole table for each address. An undefined symbol has an address
 * if the program has a stub that stands for it. */
static void index_symbols(binary *file)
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

binary *open_binary(const char *path, const char *build_id, uint64_t recorded, const char **why)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    struct stat status;
    int handle =
        stat(path, &status) || !S_ISREG(status.st_mode) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    *why = "is not there, or cannot be read";
    if (handle < 0)
        return NULL;
    binary *file = allocate(1, sizeof *file);
    file->session = dwfl_begin(&callbacks);
    file->module = dwfl_report_elf(file->session, path, path, handle, 0, true);
    if (!file->module)
        close(handle);
    *why = "has changed since it was recorded";
    if (!file->module || dwfl_report_end(file->session, NULL, NULL) ||
        !has_build_id(file->module, build_id) || (!*build_id && changed_at(&status) > recorded)) {
        close_binary(file);
        return NULL;
    }
    index_debug_info(&file->debug, dwfl_module_getdwarf(file->module, &file->debug_bias));
    index_symbols(file);
    return file;
}

void close_binary(binary *file)
{
    if (!file)
        return;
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

bool find_function(binary *file, uint64_t address, symbol *found)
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

uint32_t nesting_at(binary *file, uint64_t address)
{
    return inlined_nesting_at(&file->debug, address - file->debug_bias);
}

#else

binary *open_binary(const char *path, const char *build_id, uint64_t recorded, const char **why)
{
    (void)path, (void)build_id, (void)recorded;
    *why = "cannot be read by this wisp, which was built without libdw";
    return NULL;
}

void close_binary(binary *file)
{
    (void)file;
}

bool find_function(binary *file, uint64_t address, symbol *found)
{
    (void)file, (void)address, (void)found;
    return false;
}

uint32_t nesting_at(binary *file, uint64_t address)
{
    (void)file, (void)address;
    return 0;
}

#endif
