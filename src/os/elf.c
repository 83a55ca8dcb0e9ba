/* Looks through the loaded ELF modules, for an address, for other copies of the recorder, or for
 * their thread-local variables. */
#include "os/libc.h"
#include "os/locals.h"

#ifdef __linux__

#include <elf.h>
#include <sys/auxv.h>

#if UINTPTR_MAX > UINT32_MAX
typedef Elf64_Ehdr wispi_elf_header;
typedef Elf64_Phdr wispi_segment;
#else
typedef Elf32_Ehdr wispi_elf_header;
typedef Elf32_Phdr wispi_segment;
#endif

/* The beginning of struct dl_phdr_info, and its first two fields that of struct link_map. */
typedef struct wispi_elf {
    uintptr_t bias;
    const char *path;
    const wispi_segment *segments;
    uint16_t segment_count;
} wispi_elf;

/* struct dl_find_object. */
typedef struct wispi_found_object {
    uint64_t flags;
    const wispi_elf_header *start;
    const void *end;
    const wispi_elf *link;
    uint64_t more[16];
} wispi_found_object;

extern int wispi_libc_each_module(int (*)(wispi_elf *, size_t, void *),
                                  void *) __asm__("dl_iterate_phdr");

/* Each copy of the recorder has a note that says how far away its wispi_copy is. Notes are found
 * whatever the library's visibility, and however it was loaded. */
__asm__(".pushsection .note.wisp, \"a\", %note\n"
        ".balign 4\n"
        ".long 5, 4, 1\n"
        ".asciz \"Wisp\"\n"
        ".balign 4\n"
        ".long wispi_this_copy_1 - .\n"
        ".popsection");

WISPI_PRIVATE wispi_string wispi_find_note_among(const char *at, uint64_t left, uint64_t pad,
                                                 wispi_string owner, uint32_t type)
{
    uint32_t head[3];
    while (left >= sizeof head) {
        uint64_t contents, size;
        memcpy(head, at, sizeof head);
        contents = (sizeof head + head[0] + pad) & ~pad;
        if (contents + head[1] > left)
            break;
        if (head[2] == type && wispi_same(wispi_string_of(at + sizeof head, head[0]), owner))
            return wispi_string_of(at + contents, head[1]);
        size = WISPI_MIN((contents + head[1] + pad) & ~pad, left);
        at += size;
        left -= size;
    }
    return wispi_c_string("");
}

/* The contents of a module's first note of this kind. Its owner's name comes with a terminator.
 * A segment that is aligned to eight may pad its notes to eight, but mold pads them to four. */
WISPI_PRIVATE wispi_string wispi_find_note(const wispi_elf *module, wispi_string owner,
                                           uint32_t type)
{
    wispi_string note = wispi_c_string("");
    size_t i;
    for (i = 0; i < module->segment_count && !note.size; i++) {
        const wispi_segment *segment = module->segments + i;
        const char *at = (const char *)(module->bias + segment->p_vaddr);
        if (segment->p_type != PT_NOTE)
            continue;
        note = wispi_find_note_among(at, segment->p_memsz, 3, owner, type);
        if (!note.size && segment->p_align == 8)
            note = wispi_find_note_among(at, segment->p_memsz, 7, owner, type);
    }
    return note;
}

typedef struct wispi_copy_search {
    void (*visit)(const wispi_copy *copy, bool in_main_program, void *context);
    void *context;
    size_t index;
} wispi_copy_search;

WISPI_PRIVATE int wispi_search_for_copy(wispi_elf *module, size_t size, void *context)
{
    wispi_copy_search *search = (wispi_copy_search *)context;
    wispi_string note = wispi_find_note(module, wispi_string_of("Wisp", 5), 1);
    int32_t distance;
    (void)size;
    if (note.size == sizeof distance) {
        memcpy(&distance, note.bytes, sizeof distance);
        search->visit((const wispi_copy *)(const void *)(note.bytes + distance), !search->index,
                      search->context);
    }
    search->index++;
    return 0;
}

WISPI_INTERNAL void wispi_os_each_copy(void (*visit)(const wispi_copy *copy, bool in_main_program,
                                                     void *context),
                                       void *context)
{
    wispi_copy_search search = {visit, context, 0};
    wispi_libc_each_module(wispi_search_for_copy, &search);
}

typedef struct wispi_address_search {
    uintptr_t address;
    wispi_elf found;
    bool is_program;
} wispi_address_search;

WISPI_PRIVATE bool wispi_module_holds(const wispi_elf *module, uintptr_t address)
{
    size_t i;
    for (i = 0; i < module->segment_count; i++) {
        const wispi_segment *segment = module->segments + i;
        if (segment->p_type == PT_LOAD &&
            address - (module->bias + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

WISPI_PRIVATE int wispi_search_for_address(wispi_elf *module, size_t size, void *context)
{
    wispi_address_search *search = (wispi_address_search *)context;
    (void)size;
    if (wispi_module_holds(module, search->address)) {
        search->found = *module;
        return 1;
    }
    search->is_program = false;
    return 0;
}

WISPI_PRIVATE bool wispi_search_without_lock(wispi_address_search *search)
{
    wispi_found_object object;
    wispi_elf *found = &search->found;
    if (!wispi_libc_find_object || wispi_libc_find_object((void *)search->address, &object))
        return false;
    found->bias = object.link->bias;
    found->path = object.link->path;
    if (!*found->path) {
        found->segments = (const wispi_segment *)getauxval(AT_PHDR);
        found->segment_count = (uint16_t)getauxval(AT_PHNUM);
    } else if (!memcmp(object.start, ELFMAG, SELFMAG)) {
        found->segments = (const wispi_segment *)((uintptr_t)object.start + object.start->e_phoff);
        found->segment_count = object.start->e_phnum;
    }
    search->is_program = !*found->path;
    return true;
}

/* A static program's C library runs code before it knows its own segments. */
WISPI_PRIVATE bool wispi_search_early(wispi_address_search *search)
{
    wispi_elf program = {0, "", (const wispi_segment *)getauxval(AT_PHDR),
                         (uint16_t)getauxval(AT_PHNUM)};
    uintptr_t header = (uintptr_t)program.segments & ~(uintptr_t)(WISPI_PAGE - 1);
    size_t i;
    for (i = 0; i < program.segment_count; i++)
        if (program.segments[i].p_type == PT_LOAD && !program.segments[i].p_offset)
            program.bias = header - program.segments[i].p_vaddr;
    search->is_program = true;
    return wispi_search_for_address(&program, sizeof program, search);
}

WISPI_INTERNAL bool wispi_os_find_module(uintptr_t address, wispi_module *module)
{
    wispi_address_search search = {address, {0, NULL, NULL, 0}, true};
    size_t i;
#ifdef WISPI_AGENT /* It has no loader to ask. */
    if (find_listed_module(address, module))
        return true;
#endif
    if (!wispi_search_without_lock(&search) &&
        !wispi_libc_each_module(wispi_search_for_address, &search) && !wispi_search_early(&search))
        return false;
    module->bias = search.found.bias;
    module->start = module->end = 0;
    for (i = search.found.segment_count; i--;) {
        if (search.found.segments[i].p_type == PT_LOAD) {
            module->start = module->bias + search.found.segments[i].p_vaddr;
            module->end = module->start + search.found.segments[i].p_filesz;
        }
    }
    module->name = search.found.path ? search.found.path : "";
    module->build_id = wispi_find_note(&search.found, wispi_string_of("GNU", 4), NT_GNU_BUILD_ID);
    module->is_program = search.is_program;
    return true;
}

WISPI_INTERNAL void *wispi_os_hold_library(const void *address)
{
    wispi_module module;
    if (!wispi_libc_dlopen || !wispi_os_find_module((uintptr_t)address, &module) ||
        module.is_program)
        return NULL;
    return wispi_libc_dlopen(module.name, 5 /* RTLD_LAZY | RTLD_NOLOAD */);
}

WISPI_INTERNAL void wispi_os_release_library(void *library)
{
    if (library && wispi_libc_dlclose)
        wispi_libc_dlclose(library);
}

#ifdef WISPI_SOUGHT_LOCALS

/* All of struct dl_phdr_info. */
typedef struct wispi_whole_elf {
    wispi_elf module;
    unsigned long long loads, unloads;
    size_t locals_number;
    const char *locals; /* The calling thread's block, if it has one yet. */
} wispi_whole_elf;

typedef struct wispi_locals_search {
    uintptr_t address;
    uintptr_t low, high;
    bool is_inside;
} wispi_locals_search;

/* The fixed blocks lie side by side, in the order of their modules. Between them and any block
 * from malloc lies the loader's reserve, or the thread's own record. */
WISPI_PRIVATE int wispi_join_fixed_locals(wispi_elf *module, size_t size, void *context)
{
    wispi_locals_search *search = (wispi_locals_search *)context;
    const wispi_whole_elf *whole = (const wispi_whole_elf *)(const void *)module;
    uintptr_t start = size < sizeof *whole ? 0 : (uintptr_t)whole->locals;
    size_t i;
    for (i = 0; start && i < module->segment_count; i++) {
        const wispi_segment *segment = module->segments + i;
        uintptr_t end = start + segment->p_memsz, gap = WISPI_MAX(segment->p_align, 256u);
        if (segment->p_type != PT_TLS ||
            (search->high && (end + gap < search->low || start > search->high + gap)))
            continue;
        search->low = search->high ? WISPI_MIN(search->low, start) : start;
        search->high = WISPI_MAX(search->high, end);
        search->is_inside = search->is_inside || wispi_module_holds(module, search->address);
    }
    return 0;
}

WISPI_INTERNAL bool wispi_os_has_fixed_locals(uintptr_t address)
{
    wispi_locals_search search = {address, 0, 0, false};
    uintptr_t known_fixed = (uintptr_t)&errno;
    wispi_module module;
    if (wispi_os_find_module(address, &module) && module.is_program)
        return true;
    wispi_libc_each_module(wispi_join_fixed_locals, &search);
    return search.is_inside && search.low <= known_fixed && known_fixed < search.high;
}

#endif

#endif
