#include "preload/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_INTERPRETERS = 5, FIRST_LINE = 256, MAX_SEGMENTS = 64, MAX_ENTRIES = 256 };

extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static bool begins_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static const char *file_name_of(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

#ifdef __GLIBC__

static struct stat own_loader;

/* Early, since the program may change its root. */
__attribute__((constructor)) static void remember_loader(void)
{
    for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next)
        if (library->l_addr == _r_debug.r_ldbase)
            stat(library->l_name, &own_loader);
}

/* A loader has told its version in these words since glibc 2.33. */
static bool is_older_loader(const char *path)
{
    static const char words[] = "release version 2.";
    struct stat status;
    if (__GLIBC_MINOR__ < 33 || stat(path, &status) ||
        (status.st_ino == own_loader.st_ino && status.st_dev == own_loader.st_dev))
        return false;
    size_t size = (size_t)status.st_size;
    int handle = open(path, O_RDONLY | O_CLOEXEC);
    char *bytes = handle < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, handle, 0);
    if (handle >= 0)
        close(handle);
    if (bytes == MAP_FAILED)
        return false;
    const char *found = size > 2 ? memmem(bytes, size - 2, words, strlen(words)) : NULL;
    const char *minor = found ? found + strlen(words) : "00";
    bool is_older = (minor[0] - '0') * 10 + minor[1] - '0' < __GLIBC_MINOR__;
    munmap(bytes, size);
    return is_older;
}

static loading_kind kind_of_loader(const char *path)
{
    const char *name = file_name_of(path);
    if (!begins_with(name, "ld-linux") && !begins_with(name, "ld-2.") &&
        !begins_with(name, "ld.so") && !begins_with(name, "ld64.so"))
        return IS_FOREIGN;
    return is_older_loader(path) ? HAS_OLDER_LIBC : TAKES_LIBRARY;
}

#else

static loading_kind kind_of_loader(const char *path)
{
    return begins_with(file_name_of(path), "ld-musl") ? TAKES_LIBRARY : IS_FOREIGN;
}

#endif

/* The loader then ignores the environment, and so does the recorder. */
static bool gains_privileges(const char *path)
{
    struct stat file;
    struct statvfs disk;
    if (getuid() != geteuid() || getgid() != getegid())
        return true;
    if (stat(path, &file))
        return false;
    bool is_marked =
        (file.st_mode & S_ISUID && file.st_uid != getuid()) ||
        (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != getgid()) ||
        (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
    return is_marked && prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) != 1 &&
           (statvfs(path, &disk) || !(disk.f_flag & ST_NOSUID));
}

/* Gives how many whole items there were. */
static size_t read_items(int handle, uint64_t offset, void *items, size_t size, size_t count)
{
    ssize_t got = pread(handle, items, size * count, (off_t)offset);
    return got > 0 ? (size_t)got / size : 0;
}

typedef struct segments {
    ElfW(Phdr) items[MAX_SEGMENTS];
    size_t count;
} segments;

static uint64_t offset_of(const segments *all, uint64_t address)
{
    for (const ElfW(Phdr) *at = all->items; at < all->items + all->count; at++)
        if (at->p_type == PT_LOAD && address - at->p_vaddr < at->p_filesz)
            return address - at->p_vaddr + at->p_offset;
    return 0;
}

/* It must be the first library that a program needs, so no other is looked at. */
static bool needs_asan(int handle, const segments *all, const ElfW(Phdr) * dynamic)
{
    ElfW(Dyn) entries[MAX_ENTRIES];
    char name[sizeof "libclang_rt.asan"] = "";
    size_t count = read_items(handle, dynamic->p_offset, entries, sizeof *entries, MAX_ENTRIES);
    for (size_t i = 0; i < count && entries[i].d_tag && entries->d_tag == DT_NEEDED; i++)
        if (entries[i].d_tag == DT_STRTAB)
            read_items(handle, offset_of(all, entries[i].d_un.d_ptr) + entries->d_un.d_val, name, 1,
                       sizeof name - 1);
    return strstr(name, "asan");
}

static executable examine_elf(int handle, const ElfW(Ehdr) * header, const char *path)
{
    executable found = {.kind = IS_STATIC};
    segments all;
    if (header->e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS] ||
        header->e_machine != own_header.e_machine)
        return (executable){.kind = IS_FOREIGN};
    all.count = read_items(handle, header->e_phoff, all.items, sizeof *all.items,
                           header->e_phnum < MAX_SEGMENTS ? header->e_phnum : MAX_SEGMENTS);
    const char *name = file_name_of(path);
    if (header->e_type == ET_DYN && begins_with(name, "ld") && strstr(name, ".so"))
        found.kind = kind_of_loader(path); /* A loader has no loader of its own. */
    for (const ElfW(Phdr) *at = all.items; at < all.items + all.count; at++) {
        char loader[PATH_MAX];
        if (at->p_type == PT_INTERP) {
            loader[read_items(handle, at->p_offset, loader, 1, sizeof loader - 1)] = 0;
            found.kind = kind_of_loader(loader);
        } else if (at->p_type == PT_DYNAMIC) {
            found.needs_asan = needs_asan(handle, &all, at);
        }
    }
    return found;
}

executable examine_executable(const char *path)
{
    executable found = {.kind = TAKES_LIBRARY};
    char interpreter[FIRST_LINE];
    for (int depth = 0; depth < MAX_INTERPRETERS && !access(path, X_OK); depth++) {
        union {
            ElfW(Ehdr) header;
            char line[FIRST_LINE];
        } start = {.line = ""};
        int handle = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (handle >= 0) {
            read_items(handle, 0, start.line, 1, sizeof start.line - 1);
            if (begins_with(start.line, ELFMAG))
                found = examine_elf(handle, &start.header, path);
            close(handle);
        } else if (errno == EACCES && !gains_privileges(path)) {
            found.kind = IS_UNREADABLE;
        }
        if (!begins_with(start.line, "#!")) {
            found.kind =
                !must_be_spared(found.kind) && gains_privileges(path) ? IS_PRIVILEGED : found.kind;
            break;
        }
        const char *word = start.line + 2 + strspn(start.line + 2, " \t");
        *(char *)mempcpy(interpreter, word, strcspn(word, " \t\n")) = 0;
        path = interpreter;
    }
    return found;
}

const char *obstacle_of(loading_kind kind)
{
    static const char *const obstacles[] = {
        [IS_STATIC] = "is linked statically",
        [IS_PRIVILEGED] = "runs with other privileges than its caller",
        [IS_UNREADABLE] = "may be run but not read",
        [IS_FOREIGN] = "is built for another processor or C library",
        [HAS_OLDER_LIBC] = "uses an older C library than Wisp was built with"};
    return obstacles[kind];
}
