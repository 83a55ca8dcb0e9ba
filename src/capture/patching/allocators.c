#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "capture/patching/allocators.h"
#include "format/settings.h"

#include <stdlib.h>

/* They say whose a module's malloc is. tcmalloc has glibc's too. */
#define OTHER_MARKS "mallocx,je_mallocx,_rjem_mallocx,tc_malloc,mi_malloc,scalable_malloc"
#define LIBC_MARKS "__libc_malloc"

/* Each takes an argument more before the usual ones, or none. */
static const struct {
    const char *text;
    uint8_t shift;
} prefixes[] = {{"mi_heap_", 1}, {"mi_", 0},       {"je_", 0},     {"_rjem_", 0},
                {"tc_", 0},      {"scalable_", 0}, {"__libc_", 0}, {"__TBB_malloc_safer_", 0}};

typedef struct named_shape {
    const char *names;
    call_shape shape;
} named_shape;

/* These may have a prefix. */
static const named_shape common[] = {
    {"malloc,valloc,mallocx,malloc_with_usize", {ALLOCATES, .size = 1}},
    {"pvalloc", {ALLOCATES_PAGES, .size = 1}},
    {"calloc,calloc_with_usize", {ALLOCATES, .size = 2, .count = 1}},
    {"memalign,aligned_alloc", {ALLOCATES, .size = 2}},
    {"posix_memalign", {ALLOCATES, .size = 3, .result = 1}},
    {"realloc,rallocx,realloc_with_usize", {ALLOCATES, .size = 2, .old = 1}},
    {"xallocx", {RESIZES_IN_PLACE, .size = 2, .old = 1}},
    {"free,cfree,free_sized,free_aligned_sized,dallocx,sdallocx,free_with_usize",
     {FREES, .old = 1}}};

/* These must have one. */
static const named_shape prefixed[] = {
    {"zalloc,malloc_small,zalloc_small,malloc_aligned*,zalloc_aligned*,aligned_malloc,"
     "malloc_skip_new_handler",
     {ALLOCATES, .size = 1}},
    {"mallocn,calloc_aligned*", {ALLOCATES, .size = 2, .count = 1}},
    {"rezalloc*,realloc_aligned*,aligned_realloc", {ALLOCATES, .size = 2, .old = 1}},
    {"reallocn,reallocarray,recalloc*", {ALLOCATES, .size = 3, .count = 2, .old = 1}},
    {"reallocf", {ALLOCATES_OR_FREES, .size = 2, .old = 1}},
    {"strdup,strndup", {.effect = ALLOCATES_TEXT}},
    {"new_nothrow,newarray_nothrow,new_aligned_nothrow,newarray_aligned_nothrow",
     {ALLOCATES_CALMLY, .size = 1}},
    {"new,newarray,new_aligned,newarray_aligned", {ALLOCATES_OR_THROWS, .size = 1}},
    {"free_size*,free_aligned,aligned_free,delete_*,deletearray*", {FREES, .old = 1}}};

static const named_shape operators[] = {
    {"_Znwm,_Znam,_ZnwmSt11align_val_t,_ZnamSt11align_val_t", {ALLOCATES_OR_THROWS, .size = 1}},
    {"_Zn*mRKSt9nothrow_t,_Zn*mSt11align_val_tRKSt9nothrow_t", {ALLOCATES_CALMLY, .size = 1}},
    {"_ZdlPv,_ZdaPv,_ZdlPvm,_ZdaPvm,_Zd*Pv*St11align_val_t,_Zd*Pv*RKSt9nothrow_t,tc_delete",
     {FREES, .old = 1}}};

static const named_shape system_calls[] = {
    {"mmap,mmap64", {.effect = MAPS}},  {"munmap", {.effect = UNMAPS}},
    {"mremap", {.effect = REMAPS}},     {"sbrk", {.effect = MOVES_BREAK}},
    {"brk", {.effect = SETS_BREAK}},    {"exit", {.effect = BEGINS_EXIT}},
    {"_exit", {.effect = ENDS_PROCESS}}};

typedef struct defined_function {
    const char *name;
    uint64_t address, size;
} defined_function;

static wispi_array list_functions(Elf *elf)
{
    wispi_array functions = {0};
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        bool has_symbols = gelf_getshdr(section, &header) &&
                           (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM);
        Elf_Data *data = has_symbols ? elf_getdata(section, NULL) : NULL;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
                strnlen(name, 48) < 48)
                *WISPI_PUSH(defined_function, functions) =
                    (defined_function){name, symbol.st_value, symbol.st_size};
        }
    }
    return functions;
}

static uint64_t address_of(const wispi_array *functions, const char *name)
{
    EACH (const defined_function, function, *functions)
        if (!strcmp(function->name, name))
            return function->address;
    return 0;
}

static bool defines_one_of(const wispi_array *functions, const char *names)
{
    EACH (const defined_function, function, *functions)
        if (strstr(function->name, "malloc") &&
            wispi_is_among(wispi_c_string(function->name), names))
            return true;
    return false;
}

static call_shape look_up(const named_shape *table, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (wispi_is_among(wispi_c_string(name), table[i].names))
            return table[i].shape;
    return (call_shape){0};
}

#define LOOK_UP(table, name) look_up(table, WISPI_COUNT(table), name)

static bool has_capitals(const char *name)
{
    return name[strcspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")];
}

static call_shape shape_of(const char *name, bool with_operators)
{
    size_t i = 0;
    while (i < WISPI_COUNT(prefixes) &&
           strncmp(name, prefixes[i].text, strlen(prefixes[i].text)) != 0)
        i++;
    bool has_prefix = i < WISPI_COUNT(prefixes);
    const char *rest = name + (has_prefix ? strlen(prefixes[i].text) : 0);
    if (!strncmp(name, "_Zn", 3) || !strncmp(name, "_Zd", 3) || !strcmp(name, "tc_delete"))
        return with_operators || has_prefix ? LOOK_UP(operators, name) : (call_shape){0};
    /* A name with a dot is a compiler's copy, which may take other arguments. */
    if (has_capitals(rest) || strchr(rest, '.'))
        return (call_shape){0};
    call_shape shape = LOOK_UP(common, rest);
    shape = shape.effect ? shape
            : has_prefix ? LOOK_UP(prefixed, rest)
                         : LOOK_UP(system_calls, name);
    if (!has_prefix || !prefixes[i].shift)
        return shape;
    if (shape.effect > ALLOCATES_OR_FREES) /* mi_heap_new makes a heap. */
        return (call_shape){0};
    uint8_t *numbers[] = {&shape.size, &shape.count, &shape.old};
    for (size_t n = 0; n < WISPI_COUNT(numbers); n++)
        if (*numbers[n])
            ++*numbers[n];
    return shape;
}

static uint64_t calm_twin_of(const wispi_array *functions, const char *name)
{
    char *twin = format_text("%s%s", name, *name == '_' ? "RKSt9nothrow_t" : "_nothrow");
    uint64_t address = address_of(functions, twin);
    free(twin);
    return address;
}

/* Of several names for one function, one that may throw decides. */
static void add_entry(wispi_array *entries, allocator_entry entry)
{
    EACH (allocator_entry, known, *entries) {
        if (known->address != entry.address)
            continue;
        if (entry.shape.effect == ALLOCATES_OR_THROWS && !known->calm)
            *known = entry;
        return;
    }
    *WISPI_PUSH(allocator_entry, *entries) = entry;
}

/* When a thread ends, glibc frees the blocks in its cache once more, from amid these. */
static allocator_entry inside_glibc(const wispi_array *functions)
{
    allocator_entry inside = {.own_start = UINT64_MAX};
    EACH (const defined_function, function, *functions) {
        if (!wispi_is_among(wispi_c_string(function->name), "__libc_malloc,posix_memalign"))
            continue;
        inside.own_start = WISPI_MIN(inside.own_start, function->address);
        inside.own_end = WISPI_MAX(inside.own_end, function->address + function->size);
    }
    return inside;
}

wispi_array find_allocator_entries(Elf *elf, bool is_library)
{
    wispi_array functions = list_functions(elf), entries = {0};
    bool is_other = defines_one_of(&functions, OTHER_MARKS);
    bool is_glibc = !is_other && defines_one_of(&functions, LIBC_MARKS);
    /* Unless it has them all, they are the program's own, and call malloc. */
    bool with_operators = is_other && address_of(&functions, "_Znwm") &&
                          address_of(&functions, "_ZnwmRKSt9nothrow_t") &&
                          address_of(&functions, "_ZdlPv");
    allocator_entry inside = is_glibc ? inside_glibc(&functions) : (allocator_entry){0};
    for (size_t i = 0; (is_other || is_glibc) && i < functions.count; i++) {
        const defined_function *function = WISPI_AT(defined_function, functions, i);
        allocator_entry entry = inside;
        entry.address = function->address;
        entry.shape = shape_of(function->name, with_operators);
        if (entry.shape.effect == ALLOCATES_OR_THROWS)
            entry.calm = calm_twin_of(&functions, function->name);
        if (entry.shape.effect >= MAPS) {
            entry.own_start = 0;
            entry.own_end = is_library && entry.shape.effect < BEGINS_EXIT ? UINT64_MAX : 0;
        }
        if (entry.shape.effect)
            add_entry(&entries, entry);
    }
    wispi_array_free(&functions);
    return entries;
}

#endif
