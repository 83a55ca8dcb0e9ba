#include "base/memory.h"

#if HAVE_LIBDW

#include "base/system.h"
#include "symbols/sections.h"

#include <stdlib.h>

Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *own =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (own && !strcmp(own, name))
            return section;
    }
    return NULL;
}

#if HAVE_ZSTD

#include <zstd.h>

enum { BY_ZSTD = 2, LARGEST_RATIO = 1000 };

/* Appends the section's bytes to the copy, and points its header there. */
static void expand(int copy, uint64_t *end, const char *file, Elf64_Shdr header,
                   uint64_t header_offset)
{
    Elf64_Chdr packing;
    memcpy(&packing, file + header.sh_offset, sizeof packing);
    if (packing.ch_size / LARGEST_RATIO > header.sh_size)
        return;
    char *bytes = allocate(1, (size_t)packing.ch_size);
    size_t size =
        ZSTD_decompress(bytes, (size_t)packing.ch_size, file + header.sh_offset + sizeof packing,
                        (size_t)header.sh_size - sizeof packing);
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_offset = (*end + 15) / 16 * 16;
    header.sh_size = packing.ch_size;
    header.sh_addralign = packing.ch_addralign;
    if (size == packing.ch_size && write_at(copy, header.sh_offset, bytes, size) == (int64_t)size) {
        write_at(copy, header_offset, &header, sizeof header);
        *end = header.sh_offset + size;
    }
    free(bytes);
}

static bool is_by_zstd(const char *file, size_t size, const GElf_Shdr *header)
{
    uint32_t method;
    if (!(header->sh_flags & SHF_COMPRESSED) || header->sh_offset > size ||
        header->sh_size > size - header->sh_offset || header->sh_size < sizeof(Elf64_Chdr))
        return false;
    memcpy(&method, file + header->sh_offset, sizeof method);
    return method == BY_ZSTD;
}

int expand_zstd_sections(int handle)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(handle, ELF_C_READ_MMAP, NULL);
    const Elf64_Ehdr *whole = elf && gelf_getclass(elf) == ELFCLASS64 ? elf64_getehdr(elf) : NULL;
    size_t size = 0;
    const char *file = whole ? elf_rawfile(elf, &size) : NULL;
    uint64_t end = size;
    int copy = -1;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; file && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || !is_by_zstd(file, size, &header))
            continue;
        if (copy < 0 &&
            ((copy = create_nameless_file()) < 0 || write_at(copy, 0, file, size) != (int64_t)size))
            break;
        expand(copy, &end, file, header, whole->e_shoff + elf_ndxscn(section) * sizeof header);
    }
    elf_end(elf);
    if (end > size || copy >= 0)
        close_handle(end > size ? handle : copy);
    return end > size ? copy : handle;
}

#else

int expand_zstd_sections(int handle)
{
    return handle;
}

#endif
#endif
