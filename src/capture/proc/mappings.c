#include "capture/proc/mappings.h"

#include "format/unwinding.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "base/system.h"
#include "capture/proc/proc_files.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const char deleted_mark[] = " (deleted)";

bool visit_mappings(uint32_t tid, void (*visit)(void *context, const process_mapping *mapping),
                    void *context)
{
    int handle = open_proc("%u/maps", tid);
    FILE *file = handle < 0 ? NULL : fdopen(handle, "r");
    char *line = NULL, *at;
    size_t room = 0, count = 0;
    for (; file && getline(&line, &room, file) > 0; count++) {
        process_mapping next = {.start = strtoull(line, &at, 16)};
        next.end = strtoull(at + 1, &at, 16);
        next.is_readable = at[strlen(" ")] == 'r';
        next.is_writable = at[strlen(" r")] == 'w';
        next.is_shared = at[strlen(" rwx")] == 's';
        next.is_code = at[strlen(" rw")] == 'x';
        next.file_offset = strtoull(at + strlen(" rwxp"), &at, 16);
        next.inode = strtoull(at + 1 + strcspn(at + 1, " "), &at, 10);
        at[strcspn(at, "\n")] = 0;
        next.path = at + strspn(at, " ");
        visit(context, &next);
    }
    free(line);
    if (file)
        fclose(file);
    return count;
}

size_t path_size_of(const process_mapping *mapping)
{
    size_t size = strlen(mapping->path), mark = strlen(deleted_mark);
    return size > mark && !strcmp(mapping->path + size - mark, deleted_mark) ? size - mark : size;
}

typedef struct image_search {
    const process_mapping *code;
    uint64_t base;
} image_search;

static void find_base(void *context, const process_mapping *mapping)
{
    image_search *search = context;
    if (!mapping->file_offset && mapping->start <= search->code->start &&
        !strcmp(mapping->path, search->code->path))
        search->base = mapping->start;
}

/* The loader has added its bias to the addresses in this table. */
static void copy_segment(uint32_t tid, int handle, const Elf64_Phdr *segment, uint64_t bias)
{
    enum { LARGEST_SEGMENT = 1 << 30 };
    if (segment->p_filesz > LARGEST_SEGMENT)
        return;
    Elf64_Dyn *entries = allocate(1, segment->p_filesz);
    size_t size = read_memory(tid, bias + segment->p_vaddr, entries, segment->p_filesz);
    for (size_t i = 0; segment->p_type == PT_DYNAMIC && i < size / sizeof *entries; i++)
        entries[i].d_un.d_ptr -= entries[i].d_un.d_ptr >= bias ? bias : 0;
    write_at(handle, segment->p_offset, entries, size);
    free(entries);
}

/* After an upgrade, a server runs libraries that are gone. What is loaded of them has the unwinding
 * tables, the exported names and the build id. */
static int copy_from_memory(uint32_t tid, const process_mapping *mapping)
{
    image_search search = {mapping, 0};
    Elf64_Ehdr header;
    Elf64_Phdr segments[64];
    visit_mappings(tid, find_base, &search);
    if (read_memory(tid, search.base, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return -1;
    size_t count =
        read_memory(tid, search.base + header.e_phoff, segments,
                    sizeof *segments * WISPI_MIN(header.e_phnum, WISPI_COUNT(segments))) /
        sizeof *segments;
    int handle = memfd_create("module", MFD_CLOEXEC);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD || segments[i].p_type == PT_DYNAMIC)
            copy_segment(tid, handle, segments + i, header.e_type == ET_DYN ? search.base : 0);
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    write_at(handle, 0, &header, sizeof header);
    return handle;
}

int open_mapped_file(uint32_t tid, const process_mapping *mapping)
{
    char program[4096];
    /* A device may act on being opened. */
    bool is_device = !strncmp(mapping->path, "/dev/", strlen("/dev/")) &&
                     strncmp(mapping->path, "/dev/shm/", strlen("/dev/shm/")) != 0;
    if (*mapping->path != '/' || mapping->path[1] == '/' || is_device)
        return -1;
    int handle = open_proc("%u/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start, mapping->end);
    if (handle < 0 && read_proc_link(program, sizeof program, "%u/exe", tid) &&
        !strcmp(program, mapping->path))
        handle = open_proc("%u/exe", tid);
    if (handle < 0 && !mapping->path[path_size_of(mapping)])
        handle = open_proc("%u/root%s", tid, mapping->path);
    if (handle < 0)
        handle = copy_from_memory(tid, mapping);
    /* The process may have ended already. */
    return handle < 0 ? open_to_read(mapping->path) : handle;
}

#endif
