#include "symbols/elf.h"

#if HAVE_LIBDW

#include "base/memory.h"
#include "symbols/cfi.h"
#include "symbols/dwarf.h"
#include "symbols/ranges.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

struct elf_file {
    Dwfl *session;
    Dwfl_Module *module;
    frame_tables tables;
    bool is_indexed;
    wispi_map symbols;   /* By address: an index into the symbol table. */
    wispi_array extents; /* address_range, of those symbols. */
    debug_index debug;
    Dwarf_Addr debug_bias;
};

typedef struct table_entry {
    const char *name;
    GElf_Addr address;
    uint64_t size;
    bool is_function, is_variable, is_local;
} table_entry;

static table_entry entry_at(const elf_file *file, uint32_t index)
{
    GElf_Sym raw = {0};
    table_entry entry = {0};
    entry.name =
        dwfl_module_getsym_info(file->module, (int)index, &raw, &entry.address, NULL, NULL, NULL);
    int type = entry.name && *entry.name && entry.address ? GELF_ST_TYPE(raw.st_info) : STT_NOTYPE;
    entry.size = raw.st_size;
    entry.is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    entry.is_variable = type == STT_OBJECT && entry.size;
    entry.is_local = GELF_ST_BIND(raw.st_info) == STB_LOCAL;
    return entry;
}

/* Of several names for one thing, people know `read`, and not `__read` or `__libc_read`. */
static bool is_better_name(table_entry entry, table_entry known)
{
    if (entry.is_local != known.is_local)
        return known.is_local;
    return strspn(entry.name, "_") < strspn(known.name, "_") ||
           (strspn(entry.name, "_") == strspn(known.name, "_") && strchr(known.name, '@') &&
            !strstr(known.name, "@@"));
}

/* libdw's own lookup reads the whole table for each address. An undefined symbol has an address
 * if the program has a stub that stands for it. */
static void index_symbols(elf_file *file)
{
    for (int i = 1, count = dwfl_module_getsymtab(file->module); i < count; i++) {
        table_entry entry = entry_at(file, (uint32_t)i);
        if (!entry.is_function && !entry.is_variable)
            continue;
        uint32_t *known = wispi_map_at(&file->symbols, entry.address);
        if (!*known)
            add_range(&file->extents, entry.address, entry.address + entry.size, 0);
        if (!*known || is_better_name(entry, entry_at(file, *known)))
            *known = (uint32_t)i;
    }
    sort_ranges(&file->extents);
}

/* This may open a debug file, and is slow for a large one. */
static void index_once(elf_file *file)
{
    if (file->is_indexed)
        return;
    file->is_indexed = true;
    index_debug_info(&file->debug, dwfl_module_getdwarf(file->module, &file->debug_bias));
    index_symbols(file);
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
    GElf_Addr bias;
    open_frame_tables(&file->tables, dwfl_module_getelf(file->module, &bias));
    return file;
}

void close_elf(elf_file *file)
{
    free_debug_index(&file->debug);
    close_frame_tables(&file->tables);
    wispi_array_free(&file->extents);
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
    index_once(file);
    Dwarf_Die *function = function_starting_at(&file->debug, address - file->debug_bias);
    table_entry entry = entry_at(file, wispi_map_get(&file->symbols, address));
    const char *name = entry.is_function ? entry.name : function ? dwarf_diename(function) : NULL;
    int line = 0;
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
    uint32_t nesting = 0;
    index_once(file);
    for (debug_scope *scope = innermost_scope_at(&file->debug, address - file->debug_bias); scope;
         scope = scope_around(&file->debug, scope))
        nesting++;
    return nesting;
}

/* NULL if no symbol holds the address. One from assembly may have no size. */
static char *symbol_around(elf_file *file, uint64_t address)
{
    const address_range *extent = range_at(&file->extents, address);
    uint64_t start = extent ? extent->start : elf_function_start(file, address);
    table_entry entry = entry_at(file, wispi_map_get(&file->symbols, start));
    char *name = entry.is_function || entry.is_variable ? readable_name(entry.name) : NULL;
    if (!entry.is_variable || address == start)
        return name;
    char *part = format_text("%s+0x%" PRIx64, name, address - start);
    free(name);
    return part;
}

/* In C, a linkage name is a library's private alias. */
static char *name_of_scope(debug_scope *scope)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(&scope->entry, DW_AT_linkage_name, &attribute));
    if (!name || strncmp(name, "_Z", 2) != 0)
        name = dwarf_diename(&scope->entry);
    return readable_name(name && *name ? name : "(unnamed)");
}

size_t find_elf_frames(elf_file *file, uint64_t address, symbol frames[WISPI_MAX_INLINED])
{
    size_t count = 0;
    symbol next = {0};
    index_once(file);
    debug_scope *scope = innermost_scope_at(&file->debug, address - file->debug_bias);
    next.file = source_of_address(&file->debug, address - file->debug_bias, &next.line);
    for (; scope && scope->outer; scope = scope_around(&file->debug, scope)) {
        if (count < WISPI_MAX_INLINED - 1) {
            next.name = name_of_scope(scope);
            frames[count++] = next;
        } else {
            free(next.file);
        }
        next.file = source_of_call(&scope->entry, &next.line);
    }
    if (!(next.name = symbol_around(file, address)) && scope)
        next.name = name_of_scope(scope);
    if (next.name)
        frames[count++] = next;
    else
        free(next.file);
    return count;
}

uint64_t elf_function_start(elf_file *file, uint64_t address)
{
    return find_function_start(&file->tables, address);
}

uint64_t elf_address_of_offset(elf_file *file, uint64_t offset)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->tables.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return segment.p_vaddr + (offset - segment.p_offset);
    return offset;
}

unwind_rule elf_rule_at(elf_file *file, uint64_t address)
{
    return find_rule(&file->tables, address);
}

#endif
