#include "preload/exports.h"

#include "preload/interpose.h"

#include <stdbool.h>
#include <string.h>

enum { NOT_THE_DEFAULT = 0x8000 };

#if UINTPTR_MAX > UINT32_MAX
#define SYMBOL_OF ELF64_R_SYM
#else
#define SYMBOL_OF ELF32_R_SYM
#endif

static ElfW(Addr) entry_of(loaded_module module, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = module.dynamic;
    while (entry && entry->d_tag && entry->d_tag != tag)
        entry++;
    return entry && entry->d_tag ? entry->d_un.d_ptr : 0;
}

/* glibc adds the bias to most such entries, and musl to none. */
static const void *table_of(loaded_module module, ElfW(Sxword) tag)
{
    ElfW(Addr) address = entry_of(module, tag);
    return (const void *)(address && address < module.bias ? address + module.bias : address);
}

/* A sanitizer's strcmp would not be ready for the first of these searches. */
static bool is_named(const char *names, const ElfW(Sym) * symbol, const char *name)
{
    const char *own = names + symbol->st_name;
    while (*name && *name == *own)
        name++, own++;
    return *name == *own;
}

static any_function *definition(loaded_module module, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)table_of(module, DT_SYMTAB) + index;
    const ElfW(Half) *versions = table_of(module, DT_VERSYM);
    if (symbol->st_shndx == SHN_UNDEF || (versions && versions[index] & NOT_THE_DEFAULT) ||
        !is_named(table_of(module, DT_STRTAB), symbol, name))
        return NULL;
    ElfW(Addr) address = module.bias + symbol->st_value;
    if (ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return ((any_function * (*)(unsigned long)) address)(0);
    return (any_function *)address;
}

static any_function *search_gnu_table(loaded_module module, const uint32_t *table, const char *name)
{
    uint32_t bucket_count = table[0], first_hashed = table[1], hash = 5381;
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(table + 4) + table[2]);
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = buckets[bucket_count + index - first_hashed];
        any_function *found = (link | 1) == (hash | 1) ? definition(module, index, name) : NULL;
        if (found || link & 1)
            return found;
    }
    return NULL;
}

any_function *exported_by(loaded_module module, const char *name)
{
    const uint32_t *gnu_table = table_of(module, DT_GNU_HASH), *table = table_of(module, DT_HASH);
    any_function *found = gnu_table ? search_gnu_table(module, gnu_table, name) : NULL;
    /* The older kind of table is rare, so it only serves to count the symbols. */
    for (uint32_t index = 1; !gnu_table && table && index < table[1] && !found; index++)
        found = definition(module, index, name);
    return found;
}

ElfW(Addr) imported_by(loaded_module module, const char *name)
{
    bool has_addends = entry_of(module, DT_RELA);
    const char *table = table_of(module, has_addends ? DT_RELA : DT_REL);
    const ElfW(Sym) *symbols = table_of(module, DT_SYMTAB);
    const char *names = table_of(module, DT_STRTAB);
    size_t size = table ? entry_of(module, has_addends ? DT_RELASZ : DT_RELSZ) : 0;
    size_t step = has_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    size_t unnamed = entry_of(module, has_addends ? DT_RELACOUNT : DT_RELCOUNT);
    for (size_t at = unnamed * step; at < size; at += step) {
        const ElfW(Rel) *relocation = (const void *)(table + at);
        if (is_named(names, symbols + SYMBOL_OF(relocation->r_info), name))
            return *(const ElfW(Addr) *)(module.bias + relocation->r_offset);
    }
    return 0;
}

void each_call_slot(loaded_module module,
                    void (*visit)(const char *name, any_function **slot, void *context),
                    void *context)
{
    const char *table = table_of(module, DT_JMPREL), *names = table_of(module, DT_STRTAB);
    const ElfW(Sym) *symbols = table_of(module, DT_SYMTAB);
    size_t step = entry_of(module, DT_PLTREL) == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    for (size_t at = 0; at < entry_of(module, DT_PLTRELSZ); at += step) {
        const ElfW(Rel) *relocation = (const void *)(table + at);
        visit(names + symbols[SYMBOL_OF(relocation->r_info)].st_name,
              (any_function **)(module.bias + relocation->r_offset), context);
    }
}

/* Returns the name of a version that the module needs, if it needs it of this library. */
static const char *version_needed(loaded_module module, const char *library, ElfW(Half) number)
{
    const char *names = table_of(module, DT_STRTAB), *at = table_of(module, DT_VERNEED);
    for (const ElfW(Verneed) * file; (file = (const void *)at);
         at = file->vn_next ? at + file->vn_next : NULL) {
        const char *entry = strcmp(names + file->vn_file, library) ? NULL : at + file->vn_aux;
        for (const ElfW(Vernaux) * version; (version = (const void *)entry);
             entry = version->vna_next ? entry + version->vna_next : NULL)
            if (version->vna_other == number)
                return names + version->vna_name;
    }
    return NULL;
}

void each_import_from(loaded_module module, const char *library,
                      void (*visit)(const char *name, const char *version, void *context),
                      void *context)
{
    const ElfW(Sym) *symbols = table_of(module, DT_SYMTAB);
    const ElfW(Half) *versions = table_of(module, DT_VERSYM);
    const ElfW(Rela) *table = table_of(module, DT_JMPREL);
    const char *names = table_of(module, DT_STRTAB);
    bool is_usable = versions && entry_of(module, DT_PLTREL) == DT_RELA;
    for (size_t i = 0; is_usable && i < entry_of(module, DT_PLTRELSZ) / sizeof *table; i++) {
        size_t symbol = SYMBOL_OF(table[i].r_info);
        const char *version = version_needed(module, library, versions[symbol]);
        if (version)
            visit(names + symbols[symbol].st_name, version, context);
    }
}

/* The libraries that were loaded at the start never leave this list, so it needs no lock. */
const struct link_map *own_library(void)
{
    extern ElfW(Dyn) own_dynamic[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));
#ifdef __GLIBC__
    const struct link_map *library = _r_debug.r_map;
#else
    extern struct r_debug *loader_state __asm__("_dl_debug_addr");
    const struct link_map *library = loader_state->r_map;
#endif
    while (library && library->l_ld != own_dynamic)
        library = library->l_next;
    return library;
}

const struct link_map *next_exporter(const char *name)
{
    const struct link_map *library = own_library();
    while (library && (library = library->l_next) && !exported_by(module_of(library), name))
        continue;
    return library;
}

any_function *find_next(any_function **known, const char *name)
{
    const struct link_map *library = next_exporter(name);
    any_function *found = library ? exported_by(module_of(library), name) : NULL;
    WISPI_STORE(known, found);
    return found;
}
