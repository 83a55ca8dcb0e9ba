/* Finds the other copies of the recorder among the loaded ELF modules. */
#include "platform/os.h"

#ifdef __linux__

#include <elf.h>

#if UINTPTR_MAX > UINT32_MAX
typedef Elf64_Phdr wispi_segment;
#else
typedef Elf32_Phdr wispi_segment;
#endif

/* The beginning of struct dl_phdr_info. */
typedef struct wispi_module {
    uintptr_t base;
    const char *path;
    const wispi_segment *segments;
    uint16_t segment_count;
} wispi_module;

extern int wispi_libc_each_module(int (*)(wispi_module *, size_t, void *),
                                  void *) __asm__("dl_iterate_phdr");
/* Weak, so that they need no -ldl and draw no loader into a static program. */
extern void *wispi_libc_dlopen(const char *, int) __asm__("dlopen") __attribute__((weak));
extern int wispi_libc_dlclose(void *) __asm__("dlclose") __attribute__((weak));

/* Each copy of the recorder has a note that says how far away its wispi_copy is. Notes are found
 * whatever the library's visibility, and however it was loaded. */
__asm__(".pushsection .note.wisp, \"a\", %note\n"
        ".balign 4\n"
        ".long 5, 4, 1\n"
        ".asciz \"Wisp\"\n"
        ".balign 4\n"
        ".long wispi_this_copy_1 - .\n"
        ".popsection");

typedef struct wispi_module_search {
    void (*visit)(const wispi_copy *copy, bool in_main_program, void *context);
    void *context;
    uintptr_t address;
    const char *path;
    size_t index;
} wispi_module_search;

WISPI_PRIVATE void wispi_visit_notes(const wispi_module_search *search, const char *at, size_t size)
{
    uint32_t head[3];
    while (size >= sizeof head) {
        uint64_t note_size;
        int32_t distance;
        memcpy(head, at, sizeof head);
        note_size = sizeof head + ((uint64_t)head[0] + 3) / 4 * 4 + ((uint64_t)head[1] + 3) / 4 * 4;
        if (note_size > size)
            return;
        if (head[0] == 5 && head[1] == 4 && head[2] == 1 && !memcmp(at + 12, "Wisp", 5)) {
            memcpy(&distance, at + 20, sizeof distance);
            search->visit((const wispi_copy *)(const void *)(at + 20 + distance), !search->index,
                          search->context);
        }
        at += note_size;
        size -= (size_t)note_size;
    }
}

WISPI_PRIVATE int wispi_search_module(wispi_module *module, size_t size, void *context)
{
    wispi_module_search *search = (wispi_module_search *)context;
    size_t i;
    (void)size;
    for (i = 0; i < module->segment_count; i++) {
        const wispi_segment *segment = module->segments + i;
        uintptr_t start = module->base + segment->p_vaddr;
        if (search->visit && segment->p_type == PT_NOTE && segment->p_align <= 4)
            wispi_visit_notes(search, (const char *)start, segment->p_memsz);
        if (!search->visit && segment->p_type == PT_LOAD &&
            search->address - start < segment->p_memsz) {
            search->path = search->index ? module->path : NULL;
            return 1;
        }
    }
    search->index++;
    return 0;
}

WISPI_INTERNAL void wispi_os_each_copy(void (*visit)(const wispi_copy *copy, bool in_main_program,
                                                     void *context),
                                       void *context)
{
    wispi_module_search search = {visit, context, 0, NULL, 0};
    wispi_libc_each_module(wispi_search_module, &search);
}

/* NULL for the main program. */
WISPI_PRIVATE const char *wispi_library_at(const void *address)
{
    wispi_module_search search = {NULL, NULL, (uintptr_t)address, NULL, 0};
    wispi_libc_each_module(wispi_search_module, &search);
    return search.path;
}

WISPI_INTERNAL void *wispi_os_hold_library(const void *address)
{
    const char *path = wispi_library_at(address);
    return path && wispi_libc_dlopen ? wispi_libc_dlopen(path, 5 /* RTLD_LAZY | RTLD_NOLOAD */)
                                     : NULL;
}

WISPI_INTERNAL void wispi_os_release_library(void *library)
{
    if (library && wispi_libc_dlclose)
        wispi_libc_dlclose(library);
}

#endif
