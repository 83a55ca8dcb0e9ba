#include "symbols/binary.h"

#include "base/memory.h"
#include "base/system.h"
#include "symbols/elf.h"
#include "symbols/identity.h"
#include "symbols/kept_files.h"
#include "symbols/servers.h"
#include "symbols/symbolizer.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

#ifdef __linux__
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#define GET_SYMBOLIZER "; put it on PATH, or name it in LLVM_SYMBOLIZER_PATH"

struct binary {
    elf_file *elf; /* May be NULL. */
    coprocess symbolizer;
    bool asks_symbolizer;
    char *path; /* If the symbolizer may yet be needed. */
};

void free_symbol(symbol *found)
{
    free(found->name);
    free(found->file);
}

/* A device may act on being opened, so it is looked at first. */
static int open_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) || !S_ISREG(status.st_mode) ? -1 : open_to_read(path);
}

bool is_vdso(const char *path)
{
    return !strcmp(wispi_file_name(wispi_c_string(path)).bytes, VDSO_NAME);
}

static int open_vdso(void)
{
#ifdef __linux__
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
    int handle = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (handle < 0 ||
        write(handle, image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize) > 0)
        return handle;
    close(handle);
#endif
    return -1;
}

static int open_module(const char *path)
{
    return is_vdso(path) ? open_vdso() : open_regular(path);
}

bool read_elf_id(const char *path, char build_id[WISPI_MAX_BUILD_ID])
{
    int handle = open_module(path);
    if (handle < 0)
        return false;
    identity found = identify(handle, NULL);
    close_handle(handle);
    memcpy(build_id, found.build_id, sizeof found.build_id);
    return found.format == ELF_FORMAT;
}

/* A trace from Windows may be read under Wine's host, whose root is a drive, or beside a copy of
 * the program. The result is to be freed. */
static char *find_file(const char *path, bool is_trusted)
{
    bool has_drive = isalpha((unsigned char)path[0]) && path[1] == ':';
    if (!is_trusted && is_network_path(path))
        path = wispi_file_name(wispi_c_string(path)).bytes;
    if (kind_at(path) != KIND_MISSING || (!has_drive && path[0] != '\\'))
        return copy_text(path);
    char *here = copy_text(path + (has_drive ? 2 : 0));
    for (char *at = here; (at = strchr(at, '\\'));)
        *at = '/';
    if (!is_network_path(here) && kind_at(here) != KIND_MISSING)
        return here;
    free(here);
    return format_text("./%s", wispi_file_name(wispi_c_string(path)).bytes);
}

/* Takes the handle. Returns NULL, or why not. */
static const char *start_reading(binary *file, const char *path, int handle, const identity *found)
{
    hide_debug_servers();
    if (HAVE_LIBDW && found->format == ELF_FORMAT) {
        file->path = copy_text(path);
        return (file->elf = open_elf(path, handle)) ? NULL : "is damaged";
    }
    close_handle(handle);
    switch (start_symbolizer(&file->symbolizer, path, found->architecture)) {
    case SYMBOLIZER_RUNS:
        file->asks_symbolizer = true;
        return NULL;
    case SYMBOLIZER_BROKEN:
        return "needs llvm-symbolizer, which is there but gives no answer";
    default:
        return found->format == ELF_FORMAT
                   ? "needs llvm-symbolizer, as this wisp was built without libdw" GET_SYMBOLIZER
                   : "needs llvm-symbolizer, from LLVM" GET_SYMBOLIZER;
    }
}

static const char *find_fault(const identity *found, int handle, const char *build_id,
                              uint64_t recorded)
{
    if (!build_id)
        return found->format ? NULL : "is not a program";
    return !found->format || strcmp(found->build_id, build_id) != 0 ||
                   (!found->is_unique && changed_at(handle) > recorded)
               ? "has changed since it was recorded"
               : NULL;
}

binary *open_binary(const char *path, const char *build_id, uint64_t recorded, const char **why)
{
    binary *file = allocate(1, sizeof *file);
    char *place = find_file(path, !build_id);
    int kept = build_id ? open_kept_file(path, build_id) : -1,
        handle = kept < 0 ? open_module(place) : kept;
    *why = "is not there, or cannot be read";
    if (handle >= 0) {
        identity found = identify(handle, build_id);
        if ((*why = find_fault(&found, handle, build_id, kept < 0 ? recorded : UINT64_MAX)))
            close_handle(handle);
        else
            *why = start_reading(file, place, handle, &found);
    }
    free(place);
    if (!*why)
        return file;
    free(file->path);
    free(file);
    return NULL;
}

void close_binary(binary *file)
{
    if (!file)
        return;
    if (HAVE_LIBDW && file->elf)
        close_elf(file->elf);
    if (file->asks_symbolizer)
        stop_coprocess(&file->symbolizer);
    free(file->path);
    free(file);
}

/* Before 0.191, libdw cannot read a .dwp file. */
static bool is_for_libdw(binary *file)
{
    if (!HAVE_LIBDW || !file->elf)
        return false;
    char *package =
        file->path && lacks_split_units(file->elf) ? format_text("%s.dwp", file->path) : NULL;
    if (package && kind_at(package) != KIND_MISSING)
        file->asks_symbolizer =
            start_symbolizer(&file->symbolizer, file->path, NULL) == SYMBOLIZER_RUNS;
    free(package);
    free(file->path);
    file->path = NULL;
    return !file->asks_symbolizer;
}

const char *debug_fault(const binary *file)
{
    return HAVE_LIBDW && file && file->elf && !file->asks_symbolizer ? elf_debug_fault(file->elf)
                                                                     : NULL;
}

bool find_function(binary *file, uint64_t address, symbol *found)
{
    return HAVE_LIBDW && is_for_libdw(file) ? find_elf_function(file->elf, address, found)
                                            : ask_for_function(&file->symbolizer, address, found);
}

bool find_parameters(binary *file, uint64_t address, wispi_array *arguments)
{
    return HAVE_LIBDW && file->elf && find_elf_parameters(file->elf, address, arguments);
}

uint32_t nesting_at(binary *file, uint64_t address)
{
    return HAVE_LIBDW && is_for_libdw(file) ? elf_nesting_at(file->elf, address)
                                            : ask_for_nesting(&file->symbolizer, address);
}

size_t frames_at_address(binary *file, uint64_t address, symbol frames[WISPI_MAX_INLINED])
{
    return HAVE_LIBDW && is_for_libdw(file) ? find_elf_frames(file->elf, address, frames)
                                            : ask_for_frames(&file->symbolizer, address, frames);
}

uint64_t start_of_function(binary *file, uint64_t address)
{
    uint64_t start = HAVE_LIBDW && file->elf ? elf_function_start(file->elf, address) : 0;
    return start ? start : address;
}

uint64_t address_of_offset(binary *file, uint64_t offset)
{
    return HAVE_LIBDW && file && file->elf ? elf_address_of_offset(file->elf, offset) : offset;
}

wispi_bytes loaded_bytes(binary *file, uint64_t address)
{
    if (HAVE_LIBDW && file && file->elf)
        return elf_loaded_bytes(file->elf, address);
    return (wispi_bytes){NULL, NULL};
}

bool is_loaded_address(binary *file, uint64_t address)
{
    return HAVE_LIBDW && file && file->elf && is_elf_address(file->elf, address);
}

bool can_find_rules(void)
{
    return HAVE_LIBDW;
}

unwind_rule rule_at(binary *file, uint64_t address)
{
    /* Unoptimised, Clang would keep the dead call in a ?: that gives a struct. */
    if (HAVE_LIBDW && file && file->elf)
        return elf_rule_at(file->elf, address);
    return (unwind_rule){.kind_and_offset = RULE_UNKNOWN};
}
