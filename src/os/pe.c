/* Looks through the loaded PE images, for an address or for other copies of the recorder. */
#include "os/win32.h"

#ifdef WISPI_WINDOWS

/* From the start of the PE header, for an image of this process's own width. */
enum {
    WISPI_PE_SECTION_COUNT = 6,
    WISPI_PE_TIME_STAMP = 8,
    WISPI_PE_OPTIONAL_SIZE = 20,
    WISPI_PE_OPTIONAL = 24,
    WISPI_PE_IMAGE_BASE = 56 - sizeof(void *),
    WISPI_PE_IMAGE_SIZE = 80,
    WISPI_PE_DIRECTORY_COUNT = 100 + 4 * sizeof(void *),
    WISPI_PE_DEBUG_INDEX = 6
};

typedef struct wispi_pe_section {
    char name[8];
    uint32_t size, address, more[6];
} wispi_pe_section;

typedef struct wispi_pe_debug_entry {
    uint32_t flags, time_stamp, version, type, size, address, offset;
} wispi_pe_debug_entry;

WISPI_PRIVATE uint32_t wispi_pe_word(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

WISPI_PRIVATE const char *wispi_pe_header(const char *image)
{
    return image + wispi_pe_word(image + 0x3c);
}

enum { WISPI_PIN = 1, WISPI_UNCHANGED_REFCOUNT = 2, WISPI_FROM_ADDRESS = 4 };

/* NULL stands for the program. */
WISPI_PRIVATE const char *wispi_image_at(const void *address, wispi_dword how)
{
    wispi_image image = NULL;
    GetModuleHandleExW(address ? how | WISPI_FROM_ADDRESS : how, (const wchar_t *)address, &image);
    return (const char *)(void *)image;
}

/* Each copy of the recorder has a section that points to its wispi_copy. An export would do, but
 * with one MinGW stops exporting a DLL's other names. */
typedef struct wispi_pe_beacon {
    uintptr_t magic;
    const wispi_copy *copy;
} wispi_pe_beacon;

enum { WISPI_BEACON_MAGIC = 0x70736957 };

#ifdef _MSC_VER
#pragma section(".wisp", read)
#endif
WISPI_IN_SECTION(".wisp")
static const wispi_pe_beacon wispi_beacon = {WISPI_BEACON_MAGIC, &wispi_this_copy};

/* A linker may pad the section, and the loader may not have relocated it yet. */
WISPI_PRIVATE const wispi_copy *wispi_copy_in(const char *image)
{
    const char *header = wispi_pe_header(image);
    const char *table =
        header + WISPI_PE_OPTIONAL + (wispi_pe_word(header + WISPI_PE_OPTIONAL_SIZE) & 0xffff);
    uint32_t count = wispi_pe_word(header + WISPI_PE_SECTION_COUNT) & 0xffff, i;
    for (i = 0; i < count; i++) {
        wispi_pe_section section;
        wispi_pe_beacon beacon;
        size_t at;
        memcpy(&section, table + i * sizeof section, sizeof section);
        if (memcmp(section.name, ".wisp", sizeof ".wisp") != 0)
            continue;
        for (at = 0; at + sizeof beacon <= section.size; at += sizeof beacon.magic) {
            memcpy(&beacon, image + section.address + at, sizeof beacon);
            if (beacon.magic == WISPI_BEACON_MAGIC &&
                (uintptr_t)beacon.copy - (uintptr_t)image <
                    wispi_pe_word(header + WISPI_PE_IMAGE_SIZE))
                return beacon.copy;
        }
    }
    return NULL;
}

WISPI_INTERNAL void wispi_os_each_copy(void (*visit)(const wispi_copy *copy, bool in_main_program,
                                                     void *context),
                                       void *context)
{
    enum { max_images = 8192 };
    wispi_dword host_error = GetLastError(), room = max_images * sizeof(void *), size = 0, i;
    const wispi_native_calls *native = wispi_native();
    void **images = (void **)wispi_os_allocate(room);
    uintptr_t cookie = 0;
    bool is_locked = native->lock_loader && !native->lock_loader(0, NULL, &cookie);
    wispi_keep_linked(&wispi_beacon);
    if (!images || !native->list_modules ||
        !native->list_modules(GetCurrentProcess(), images, room, &size))
        size = 0;
    for (i = 0; i < WISPI_MIN(size, room) / sizeof *images; i++) {
        const wispi_copy *copy = wispi_copy_in((const char *)images[i]);
        if (copy)
            visit(copy, !i, context);
    }
    if (is_locked)
        native->unlock_loader(0, cookie);
    if (images)
        wispi_os_free((void *)images, room);
    SetLastError(host_error);
}

/* What is learnt once about a file. It is kept, since the same one may be loaded again. */
typedef struct wispi_pe_file {
    const struct wispi_pe_file *next;
    uintptr_t preferred_base;
    size_t id_size;
    char id[20];
    char path[WISPI_MAX_PATH];
} wispi_pe_file;

/* CodeView's GUID and age, which tie it to its PDB, or else its time stamp and size. */
WISPI_PRIVATE void wispi_identify(const char *image, wispi_pe_file *file)
{
    enum { codeview = 2 };
    const char *header = wispi_pe_header(image);
    const char *directory =
        header + WISPI_PE_DIRECTORY_COUNT + 4 + (size_t)8 * WISPI_PE_DEBUG_INDEX;
    bool has_debug = wispi_pe_word(header + WISPI_PE_DIRECTORY_COUNT) > WISPI_PE_DEBUG_INDEX;
    uint64_t image_size = wispi_pe_word(header + WISPI_PE_IMAGE_SIZE);
    uint64_t at = has_debug ? wispi_pe_word(directory) : 0;
    uint64_t end = at ? WISPI_MIN(at + wispi_pe_word(directory + 4), image_size) : 0;
    wispi_pe_debug_entry entry;
    for (; at + sizeof entry <= end; at += sizeof entry) {
        memcpy(&entry, image + at, sizeof entry);
        if (entry.type == codeview && entry.size >= 24 && entry.address <= image_size - 24 &&
            !memcmp(image + entry.address, "RSDS", 4)) {
            file->id_size = sizeof file->id;
            memcpy(file->id, image + entry.address + 4, sizeof file->id);
            return;
        }
    }
    file->id_size = 8;
    memcpy(file->id, header + WISPI_PE_TIME_STAMP, 4);
    memcpy(file->id + 4, header + WISPI_PE_IMAGE_SIZE, 4);
}

/* The loader overwrites this field in memory, so it is read from the file. */
WISPI_PRIVATE uintptr_t wispi_preferred_base(const char *image, const wchar_t *path)
{
    const char *field = wispi_pe_header(image) + WISPI_PE_IMAGE_BASE;
    uintptr_t base;
    int file;
    memcpy(&base, field, sizeof base);
    if (!wispi_open_to_read(path, &file)) {
        wispi_os_read(file, (uint64_t)(field - image), &base, sizeof base);
        wispi_os_close(file);
    }
    return base;
}

WISPI_PRIVATE const wispi_pe_file *wispi_file_of(const char *image)
{
    static const wispi_pe_file *first;
    wchar_t units[WISPI_MAX_PATH];
    wispi_pe_file found, *kept;
    wispi_builder path = wispi_build(found.path, sizeof found.path);
    const wispi_pe_file *known = found.next = WISPI_ACQUIRE(&first);
    units[0] = 0;
    wispi_add_utf16(&path, units,
                    GetModuleFileNameW((wispi_image)(uintptr_t)image, units, WISPI_MAX_PATH));
    wispi_identify(image, &found);
    for (; known; known = known->next)
        if (!strcmp(known->path, found.path) && !memcmp(known->id, found.id, found.id_size))
            return known;
    found.preferred_base = wispi_preferred_base(image, units);
    kept = (wispi_pe_file *)wispi_os_allocate(sizeof *kept);
    if (kept)
        *kept = found;
    while (kept && !WISPI_CAS(&first, &kept->next, (const wispi_pe_file *)kept))
        continue;
    return kept;
}

WISPI_INTERNAL bool wispi_os_find_module(uintptr_t address, wispi_module *module)
{
    wispi_dword host_error = GetLastError();
    const char *image =
        address ? wispi_image_at((const void *)address, WISPI_UNCHANGED_REFCOUNT) : NULL;
    const wispi_pe_file *file = image ? wispi_file_of(image) : NULL;
    if (file) {
        module->bias = (uintptr_t)image - file->preferred_base;
        module->start = (uintptr_t)image;
        module->end = module->start + wispi_pe_word(wispi_pe_header(image) + WISPI_PE_IMAGE_SIZE);
        module->name = file->path;
        module->build_id = wispi_string_of(file->id, file->id_size);
        module->is_program = image == wispi_image_at(NULL, WISPI_UNCHANGED_REFCOUNT);
    }
    SetLastError(host_error);
    return file != NULL;
}

WISPI_INTERNAL void wispi_os_module_path(const wispi_module *module, wispi_builder *path)
{
    wispi_add(path, module->name);
}

static uintptr_t wispi_unloading_callback;

WISPI_PRIVATE void __stdcall wispi_loader_changed(wispi_dword reason, const void *about,
                                                  void *unused)
{
    enum { unloaded = 2 };
    void (*callback)(int) = (void (*)(int))WISPI_ACQUIRE(&wispi_unloading_callback);
    (void)about;
    (void)unused;
    if (reason == unloaded && callback) {
        callback(1);
        callback(-1);
    }
}

WISPI_INTERNAL void wispi_os_watch_unloading(void (*on_unloading)(int step))
{
    static void *cookie;
    const wispi_native_calls *native;
    wispi_dword host_error;
    if (WISPI_SWAP(&wispi_unloading_callback, (uintptr_t)on_unloading) == (uintptr_t)on_unloading)
        return;
    host_error = GetLastError();
    native = wispi_native();
    if (!on_unloading && cookie)
        native->unwatch_loader(cookie);
    else if (on_unloading && native->watch_loader && native->unwatch_loader &&
             !native->watch_loader(0, wispi_loader_changed, NULL, &cookie))
        on_unloading(0);
    SetLastError(host_error);
}

/* For good, since a DLL may not call FreeLibrary while it is itself being unloaded. */
WISPI_INTERNAL void *wispi_os_hold_library(const void *address)
{
    wispi_dword host_error = GetLastError();
    wispi_image_at(address, WISPI_PIN);
    SetLastError(host_error);
    return NULL;
}

WISPI_INTERNAL void wispi_os_release_library(void *library)
{
    (void)library;
}

#endif
