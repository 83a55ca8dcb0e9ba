/* Looks through the loaded Mach-O images, for an address or for other copies of the recorder. */
#include "os/os.h"

#ifdef __APPLE__

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <mach-o/loader.h>

/* Each copy of the recorder has a section that points to its wispi_copy. */
__attribute__((used, section("__DATA,__wisp"))) static const wispi_copy *wispi_beacon =
    &wispi_this_copy;

WISPI_PRIVATE const wispi_copy *wispi_copy_in(const struct mach_header_64 *image, intptr_t slide)
{
    const char *at = (const char *)(image + 1);
    uint32_t i, j;
    for (i = 0; i < image->ncmds; i++) {
        const struct segment_command_64 *segment =
            (const struct segment_command_64 *)(const void *)at;
        const struct section_64 *sections = (const struct section_64 *)(const void *)(segment + 1);
        for (j = 0; segment->cmd == LC_SEGMENT_64 && j < segment->nsects; j++)
            if (!strncmp(sections[j].sectname, "__wisp", sizeof sections[j].sectname))
                return *(const wispi_copy *const *)(sections[j].addr + (uint64_t)slide);
        at += segment->cmdsize;
    }
    return NULL;
}

WISPI_INTERNAL void wispi_os_each_copy(void (*visit)(const wispi_copy *copy, bool in_main_program,
                                                     void *context),
                                       void *context)
{
    uint32_t i;
    for (i = 0; i < _dyld_image_count(); i++) {
        const struct mach_header_64 *image =
            (const struct mach_header_64 *)(const void *)_dyld_get_image_header(i);
        const wispi_copy *copy =
            image ? wispi_copy_in(image, _dyld_get_image_vmaddr_slide(i)) : NULL;
        if (copy)
            visit(copy, image->filetype == MH_EXECUTE, context);
    }
}

WISPI_INTERNAL bool wispi_os_find_module(uintptr_t address, wispi_module *module)
{
    const struct mach_header_64 *image;
    const char *at;
    Dl_info found;
    uint32_t i;
    if (!dladdr((const void *)address, &found))
        return false;
    image = (const struct mach_header_64 *)found.dli_fbase;
    module->bias = (uintptr_t)image;
    module->name = found.dli_fname;
    module->build_id = wispi_c_string("");
    module->is_program = image->filetype == MH_EXECUTE;
    for (i = 0, at = (const char *)(image + 1); i < image->ncmds; i++) {
        const struct segment_command_64 *segment =
            (const struct segment_command_64 *)(const void *)at;
        if (segment->cmd == LC_UUID)
            module->build_id = wispi_string_of(at + offsetof(struct uuid_command, uuid), 16);
        else if (segment->cmd == LC_SEGMENT_64 && !strcmp(segment->segname, SEG_TEXT))
            module->bias -= segment->vmaddr;
        at += segment->cmdsize;
    }
    return true;
}

WISPI_INTERNAL void *wispi_os_hold_library(const void *address)
{
    Dl_info library;
    return dladdr(address, &library) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

WISPI_INTERNAL void wispi_os_release_library(void *library)
{
    if (library)
        dlclose(library);
}

#endif
