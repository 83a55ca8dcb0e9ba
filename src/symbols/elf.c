#include "symbols/elf.h"

#if HAVE_LIBDW

#include "base/memory.h"
#include "symbols/cfi.h"
#include "symbols/demangle.h"
#include "symbols/dwarf.h"
#include "symbols/parameters.h"
#include "symbols/ranges.h"
#include "symbols/sections.h"
#include "symbols/stubs.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

struct elf_file {
    Dwfl *session;
    Dwfl_Module *module;
    frame_tables tables;
    bool is_indexed, is_go, has_unread_debug_info;
    wispi_map same_address; /* By index into the symbol table: the next that shares its address. */
    wispi_map symbols;      /* By address: an index into the symbol table. */
    wispi_array extents;    /* address_range, of those symbols. */
    debug_index debug;
    Dwarf_Addr debug_bias;
};

typedef struct table_entry {
    const char *name;
    GElf_Addr address;
    uint64_t size;
    bool is_function, is_variable, is_local, is_weak;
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
    entry.is_weak = GELF_ST_BIND(raw.st_info) == STB_WEAK;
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
        uint32_t other = *known;
        if (!other || is_better_name(entry, entry_at(file, other))) {
            *known = (uint32_t)i;
            if (other)
                *wispi_map_at(&file->same_address, (uint32_t)i) = other;
        } else {
            uint32_t next = wispi_map_get(&file->same_address, other);
            *wispi_map_at(&file->same_address, (uint32_t)i) = next;
            *wispi_map_at(&file->same_address, other) = (uint32_t)i;
        }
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
    GElf_Shdr header;
    file->is_go = find_section(file->tables.elf, ".gopclntab", &header);
    file->has_unread_debug_info |=
        find_section(file->tables.elf, ".debug_info", &header) && header.sh_type != SHT_NOBITS;
    file->has_unread_debug_info &= !file->debug.units.count;
}

bool lacks_split_units(elf_file *file)
{
    index_once(file);
    return file->debug.lacks_split_units;
}

const char *elf_debug_fault(const elf_file *file)
{
    if (file->has_unread_debug_info)
        return "has debug information that is damaged, or of a kind that libdw cannot read";
    return file->debug.lacks_split_units ? "has its debug information in .dwo files that are not "
                                           "there, or in a .dwp file, which needs llvm-symbolizer"
                                         : NULL;
}

static int find_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word check, char **found)
{
    int handle = dwfl_standard_find_debuginfo(module, user, name, base, path, link, check, found);
    ((elf_file *)*user)->has_unread_debug_info |= handle >= 0;
    return handle < 0 ? handle : expand_zstd_sections(handle);
}

elf_file *open_elf(const char *path, int handle)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = find_debug_file};
    elf_file *file = allocate(1, sizeof *file);
    file->session = dwfl_begin(&callbacks);
    handle = expand_zstd_sections(handle);
    file->module = dwfl_report_elf(file->session, path, path, handle, 0, true);
    if (!file->module)
        close(handle);
    if (!file->module || dwfl_report_end(file->session, NULL, NULL)) {
        close_elf(file);
        return NULL;
    }
    GElf_Addr bias;
    void **user;
    dwfl_module_info(file->module, &user, NULL, NULL, NULL, NULL, NULL, NULL);
    *user = file;
    open_frame_tables(&file->tables, dwfl_module_getelf(file->module, &bias));
    return file;
}

void close_elf(elf_file *file)
{
    free_debug_index(&file->debug);
    close_frame_tables(&file->tables);
    wispi_array_free(&file->extents);
    wispi_map_free(&file->symbols);
    wispi_map_free(&file->same_address);
    dwfl_end(file->session);
    free(file);
}

/* In Go, a name such as main.cold is a function's own. */
static char *name_in(const elf_file *file, const char *raw)
{
    raw = raw ? raw : "";
    return file->is_go && strncmp(raw, "_Z", 2) != 0 ? copy_text(raw) : readable_name(raw);
}

/* An alias is weak, versioned, private to a library, or much like the name itself. */
static bool is_other_function(table_entry other, const char *other_name, const char *name)
{
    if (!other.is_function || strchr(other.name, '@'))
        return false;
    if (!strncmp(other.name, "_Z", 2) || !strncmp(other.name, "_R", 2))
        return strcmp(other_name, name) != 0;
    return !other.is_weak && *other_name != '_' && *name != '_' && !strstr(name, other_name) &&
           !strstr(other_name, name);
}

/* A linker may fold functions with the same code into one, and then nothing tells which ran. */
static char *name_with_folded(const elf_file *file, uint32_t index)
{
    table_entry entry = entry_at(file, index);
    char *name = name_in(file, entry.name);
    bool may_fold =
        entry.is_function && (!entry.is_weak || (entry.name && !strncmp(entry.name, "_Z", 2)));
    wispi_strings others = {0};
    while (may_fold && (index = wispi_map_get(&file->same_address, index))) {
        char *other = name_in(file, entry_at(file, index).name);
        if (is_other_function(entry_at(file, index), other, name))
            wispi_intern(&others, wispi_c_string(other));
        free(other);
    }
    size_t count = others.ends.count;
    if (!count)
        return name;
    wispi_string first = wispi_string_at(&others, 0);
    char *all = count == 1 ? format_text("%s or %.*s (folded)", name, (int)first.size, first.bytes)
                           : format_text("%s or %zu others (folded)", name, count);
    wispi_strings_free(&others);
    free(name);
    return all;
}

/* Returns NULL unless the address is in a stub. */
static char *name_of_stub(const elf_file *file, uint64_t address)
{
    stub_target target;
    if (!find_stub_target(file->tables.elf, address, &target))
        return NULL;
    const char *raw = target.chooser
                          ? entry_at(file, wispi_map_get(&file->symbols, target.chooser)).name
                          : target.symbol;
    char *name = raw && *raw ? name_in(file, raw) : copy_text("(stub)"),
         *whole = format_text("%s@plt", name);
    free(name);
    return whole;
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
        (symbol){name_in(file, name), function ? declaring_file(function) : NULL, (uint32_t)line};
    return true;
}

bool find_elf_parameters(elf_file *file, uint64_t address, wispi_array *arguments)
{
    GElf_Ehdr header;
    index_once(file);
    table_entry entry = entry_at(file, wispi_map_get(&file->symbols, address));
    function_facts function = {
        function_starting_at(&file->debug, address - file->debug_bias), address - file->debug_bias,
        gelf_getehdr(file->tables.elf, &header) && header.e_machine == EM_AARCH64,
        !entry.is_function || strchr(entry.name, '.'), entry.is_local};
    /* -g1 and assembly give a function's name, and nothing of its arguments. */
    if (!function.entry || (!dwarf_hasattr_integrate(function.entry, DW_AT_type) &&
                            !dwarf_hasattr_integrate(function.entry, DW_AT_prototyped) &&
                            !dwarf_haschildren(function.entry)))
        return false;
    add_parameters(&function, arguments);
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
    uint32_t index = wispi_map_get(&file->symbols, start);
    table_entry entry = entry_at(file, index);
    char *name = extent ? NULL : name_of_stub(file, address);
    if (name || (!entry.is_function && !entry.is_variable))
        return name;
    name = name_with_folded(file, index);
    if (!entry.is_variable || address == start)
        return name;
    char *part = format_text("%s+0x%" PRIx64, name, address - start);
    free(name);
    return part;
}

/* In C, a linkage name is a library's private alias. */
static char *name_of_scope(const elf_file *file, debug_scope *scope)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(&scope->entry, DW_AT_linkage_name, &attribute));
    if (!name || (strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0))
        name = dwarf_diename(&scope->entry);
    return name_in(file, name && *name ? name : "(unnamed)");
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
            next.name = name_of_scope(file, scope);
            frames[count++] = next;
        } else {
            free(next.file);
        }
        next.file = source_of_call(&scope->entry, &next.line);
    }
    if (!(next.name = symbol_around(file, address)) && scope)
        next.name = name_of_scope(file, scope);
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

wispi_bytes elf_loaded_bytes(elf_file *file, uint64_t address)
{
    size_t size = 0;
    const unsigned char *bytes =
        address ? segment_bytes(file->tables.elf, PT_LOAD, &address, &size) : NULL;
    return (wispi_bytes){bytes, bytes ? bytes + size : NULL};
}

bool is_elf_address(elf_file *file, uint64_t address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->tables.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz)
            return true;
    return false;
}

unwind_rule elf_rule_at(elf_file *file, uint64_t address)
{
    return find_rule(&file->tables, address);
}

#endif
