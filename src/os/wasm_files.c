/* Memory and files for WebAssembly, which cannot map a file. A mapped part of the trace is an
 * extent: memory that hides the file's bytes. Node writes it back when it is unmapped, and at exit.
 * A page has no disk, so its trace is only extents, and any other file becomes a download. */
#include "os/permissions.h"
#include "os/wasm.h"

#ifdef WISPI_WASM

#include <emscripten/heap.h>
#include <errno.h>

#ifdef __cplusplus
extern "C" {
#endif
/* Emscripten's own allocator, whatever the program puts in malloc's place. */
void *emscripten_builtin_memalign(size_t alignment, size_t size);
void emscripten_builtin_free(void *bytes);
#ifdef __cplusplus
}
#endif

/* One comes before every allocation. */
typedef struct wispi_extent {
    struct wispi_extent *next;
    uint64_t offset;
    size_t size;
    bool is_listed, is_mapped;
} wispi_extent;

enum { WISPI_EXTENT_HEAD = 64, WISPI_HEAP_MARGIN = 256 * 1024 };

static struct {
    uint32_t lock;
    int trace;
    bool is_frozen, was_flushed;
    uint64_t size;         /* Of a page's trace. */
    wispi_extent *extents; /* They do not overlap. */
} wispi_store = {0, WISPI_NO_FILE, false, false, 0, NULL};

WISPI_PRIVATE void wispi_lock_store(void)
{
    uint32_t attempts = 0;
    while (WISPI_SWAP(&wispi_store.lock, 1u))
        wispi_os_wait(attempts++);
}

WISPI_PRIVATE void wispi_unlock_store(void)
{
    WISPI_RELEASE(&wispi_store.lock, 0u);
}

WISPI_INTERNAL int wispi_latest_trace(void)
{
    return WISPI_LOAD(&wispi_store.trace);
}

/* ---- Memory ---- */

WISPI_PRIVATE unsigned char *wispi_bytes_of(wispi_extent *extent)
{
    return (unsigned char *)extent + WISPI_EXTENT_HEAD;
}

/* A heap that cannot grow aborts when it is full, so we keep away from its end. */
WISPI_PRIVATE wispi_extent *wispi_new_extent(uint64_t offset, size_t size)
{
    uint64_t whole =
        WISPI_EXTENT_HEAD + ((uint64_t)size + WISPI_PAGE - 1) / WISPI_PAGE * WISPI_PAGE;
    wispi_extent *extent = NULL;
    if (WISPI_LOAD(emscripten_get_sbrk_ptr()) + whole + WISPI_HEAP_MARGIN <=
        emscripten_get_heap_max())
        extent = (wispi_extent *)emscripten_builtin_memalign(WISPI_EXTENT_HEAD, (size_t)whole);
    if (extent) {
        memset(extent, 0, (size_t)whole);
        extent->offset = offset;
        extent->size = size;
    }
    return extent;
}

WISPI_INTERNAL void *wispi_os_allocate(size_t size)
{
    wispi_extent *extent = wispi_new_extent(0, size);
    return extent ? wispi_bytes_of(extent) : NULL;
}

WISPI_INTERNAL bool wispi_os_is_readable(uintptr_t address)
{
    return address < emscripten_get_heap_size();
}

/* ---- The trace's extents: with the lock ---- */

WISPI_PRIVATE int wispi_write_to_disk(int file, uint64_t offset, const void *bytes, size_t size)
{
    return (int)-wispi_js("write", file, (double)offset, WISPI_TO_JS(bytes), (double)size);
}

/* A slot's thread may begin its next chunk meanwhile. It cannot end that one without the lock. */
WISPI_PRIVATE void wispi_write_back(wispi_extent *extent)
{
    unsigned char head[WISPI_SLOT_HEAD + offsetof(wispi_chunk_header, cursor)];
    int tries = 0;
    if (!wispi_is_node() || wispi_store.is_frozen)
        return;
    do {
        memcpy(head, wispi_bytes_of(extent), sizeof head);
        wispi_write_to_disk(wispi_store.trace, extent->offset, wispi_bytes_of(extent),
                            extent->size);
    } while (memcmp(head, wispi_bytes_of(extent), sizeof head) != 0 && ++tries < 4);
}

WISPI_PRIVATE void wispi_write_all_back(void)
{
    wispi_extent *extent;
    for (extent = wispi_store.extents; extent; extent = extent->next)
        wispi_write_back(extent);
}

/* So that a kill leaves no event without its name. A thread's slot stays behind: on disk, an old
 * copy of its chunk would be taken for the whole. Once there is a copy, it has to be kept new. */
WISPI_PRIVATE void wispi_write_names_back(void)
{
    wispi_extent *extent;
    for (extent = wispi_store.extents; extent; extent = extent->next) {
        const wispi_chunk_header *chunk =
            (const wispi_chunk_header *)(void *)(wispi_bytes_of(extent) + WISPI_SLOT_HEAD);
        if (wispi_store.was_flushed || !extent->offset ||
            (chunk->magic && chunk->kind == WISPI_CHUNK_NAMES))
            wispi_write_back(extent);
    }
}

WISPI_PRIVATE void wispi_list_extent(wispi_extent *extent)
{
    extent->is_listed = true;
    extent->next = wispi_store.extents;
    wispi_store.extents = extent;
}

/* Those that are mapped become plain memory. */
WISPI_PRIVATE void wispi_drop_extents(void)
{
    while (wispi_store.extents) {
        wispi_extent *extent = wispi_store.extents;
        wispi_store.extents = extent->next;
        extent->is_listed = false;
        if (!extent->is_mapped)
            emscripten_builtin_free(extent);
    }
}

WISPI_PRIVATE void wispi_read_extents(uint64_t offset, unsigned char *bytes, size_t size)
{
    wispi_extent *extent;
    for (extent = wispi_store.extents; extent; extent = extent->next) {
        uint64_t start = WISPI_MAX(offset, extent->offset);
        uint64_t end = WISPI_MIN(offset + size, extent->offset + extent->size);
        if (start < end)
            memcpy(bytes + (start - offset), wispi_bytes_of(extent) + (start - extent->offset),
                   (size_t)(end - start));
    }
}

/* Zeros need no extent. Three quarters of the memory are left to the program. */
WISPI_PRIVATE int wispi_write_in_memory(uint64_t offset, const unsigned char *bytes, size_t size)
{
    wispi_extent *extent;
    if (offset + size > emscripten_get_heap_max() / 4)
        return ENOMEM;
    if (size && (bytes[0] || memcmp(bytes, bytes + 1, size - 1) != 0)) {
        if (!(extent = wispi_new_extent(offset, size)))
            return ENOMEM;
        memcpy(wispi_bytes_of(extent), bytes, size);
        wispi_list_extent(extent);
    }
    wispi_store.size = WISPI_MAX(wispi_store.size, offset + size);
    return 0;
}

/* ---- Mapping ---- */

/* Only the trace is ever mapped, and only where it has zeros or where it was mapped before. */
WISPI_INTERNAL void *wispi_os_map(int file, uint64_t offset, size_t size)
{
    wispi_extent *extent;
    wispi_lock_store();
    for (extent = wispi_store.extents; extent && extent->offset != offset;)
        extent = extent->next;
    if (!extent && (extent = wispi_new_extent(offset, size))) {
        if (wispi_is_node())
            wispi_js("read", file, (double)offset, WISPI_TO_JS(wispi_bytes_of(extent)),
                     (double)size);
        wispi_list_extent(extent);
    }
    if (extent)
        extent->is_mapped = true;
    wispi_unlock_store();
    return extent ? wispi_bytes_of(extent) : NULL;
}

WISPI_INTERNAL void wispi_os_free(void *bytes, size_t size)
{
    wispi_extent *extent = (wispi_extent *)(void *)((char *)bytes - WISPI_EXTENT_HEAD), **link;
    (void)size;
    if (!extent->is_mapped) {
        emscripten_builtin_free(extent);
        return;
    }
    wispi_lock_store();
    extent->is_mapped = false;
    if (extent->is_listed && wispi_is_node()) {
        wispi_write_names_back();
        wispi_write_back(extent);
        for (link = &wispi_store.extents; *link != extent;)
            link = &(*link)->next;
        *link = extent->next;
        extent->is_listed = false;
    }
    if (!extent->is_listed)
        emscripten_builtin_free(extent);
    wispi_unlock_store();
}

/* A worker may have been ended with the lock. */
WISPI_PRIVATE bool wispi_try_to_lock_store(void)
{
    enum { max_attempts = 5000 };
    uint32_t attempts;
    for (attempts = 0; attempts < max_attempts; attempts++) {
        if (!WISPI_SWAP(&wispi_store.lock, 1u))
            return true;
        wispi_os_wait(attempts);
    }
    return false;
}

WISPI_INTERNAL void wispi_flush_trace(void)
{
    if (!wispi_try_to_lock_store())
        return;
    wispi_write_all_back();
    wispi_store.was_flushed = true;
    wispi_unlock_store();
}

/* A worker that was ended with the lock has left nothing that another thread could disturb. */
WISPI_INTERNAL void wispi_freeze_trace(void)
{
    wispi_try_to_lock_store();
    wispi_write_all_back();
    wispi_store.is_frozen = true;
    wispi_unlock_store();
}

/* ---- Files ---- */

WISPI_INTERNAL size_t wispi_os_read_checked(int file, uint64_t offset, void *bytes, size_t size,
                                            int *error)
{
    bool is_trace = file == wispi_latest_trace();
    double got = 0;
    if (is_trace)
        wispi_lock_store();
    if (wispi_is_node()) {
        got = wispi_js("read", file, (double)offset, WISPI_TO_JS(bytes), (double)size);
    } else if (is_trace && offset < wispi_store.size) {
        got = (double)WISPI_MIN(size, wispi_store.size - offset);
        memset(bytes, 0, (size_t)got);
    }
    if (got < 0)
        *error = (int)-got;
    size = got < 0 ? 0 : (size_t)got;
    if (is_trace) {
        wispi_read_extents(offset, (unsigned char *)bytes, size);
        wispi_unlock_store();
    }
    return size;
}

/* The trace is only written where it has no extent. */
WISPI_INTERNAL int wispi_os_write(int file, uint64_t offset, const void *bytes, size_t size)
{
    int error = 0;
    if (file != wispi_latest_trace())
        return wispi_is_node()
                   ? wispi_write_to_disk(file, offset, bytes, size)
                   : (int)-wispi_js_on_main("append", file, WISPI_TO_JS(bytes), (double)size);
    wispi_lock_store();
    if (!wispi_is_node()) {
        error = wispi_write_in_memory(offset, (const unsigned char *)bytes, size);
    } else if (!wispi_store.is_frozen) {
        wispi_write_names_back();
        error = wispi_write_to_disk(file, offset, bytes, size);
    }
    wispi_unlock_store();
    return error;
}

/* Node closes what a worker has opened when that ends, so the main thread opens all. */
WISPI_PRIVATE int wispi_open_on_main(const char *path, bool create, uint32_t new_mode, int *file)
{
    int result = (int)wispi_js_on_main("open", WISPI_TO_JS(path), create, new_mode);
    if (result >= 0)
        *file = result;
    return result < 0 ? -result : 0;
}

WISPI_INTERNAL int wispi_os_open(const char *path, bool create, int *file)
{
    return wispi_open_on_main(path, create, 0, file);
}

WISPI_INTERNAL int wispi_os_open_to_read(const char *path, int *file)
{
    return wispi_open_on_main(path, false, 0, file);
}

WISPI_INTERNAL int wispi_os_create(const char *path, bool is_private, int *file)
{
    return wispi_open_on_main(path, true, is_private ? 0600 : 0666, file);
}

/* A page's files are downloads, and Node cannot read a list. */
WISPI_INTERNAL bool wispi_os_permissions(int file, wispi_permissions *found)
{
    double mode = wispi_is_node() ? wispi_js("mode", file, 0, 0, 0) : 0666;
    double group = wispi_is_node() ? wispi_js("group", file, 0, 0, 0) : 0;
    if (mode < 0 || group < 0)
        return false;
    found->mode = (uint32_t)mode & 07777;
    found->group = (uint32_t)group;
    found->list = 0;
    return true;
}

WISPI_INTERNAL bool wispi_os_set_group(int file, uint32_t group)
{
    return wispi_js("setGroup", file, group, 0, 0) >= 0;
}

WISPI_INTERNAL void wispi_os_set_mode(int file, uint32_t mode)
{
    wispi_js("setMode", file, mode, 0, 0);
}

WISPI_INTERNAL void wispi_os_close(int file)
{
    if (file != wispi_latest_trace()) {
        wispi_js_on_main("close", file, 0, 0);
    } else if (wispi_is_node()) {
        wispi_lock_store();
        wispi_write_all_back();
        wispi_drop_extents();
        wispi_unlock_store();
    }
}

/* Node has no locks on files. Asking for one is what makes a file the trace. */
WISPI_INTERNAL bool wispi_os_try_lock(int file)
{
    int last = wispi_latest_trace();
    uint64_t id = 0;
    wispi_os_read(file, offsetof(wispi_file_header, id), &id, sizeof id);
    if (id && id == wispi_recorder_id())
        return false;
    wispi_lock_store();
    wispi_drop_extents();
    wispi_store.size = 0;
    WISPI_STORE(&wispi_store.trace, file);
    wispi_unlock_store();
    if (last != WISPI_NO_FILE)
        wispi_js_on_main("close", last, 0, 0);
    wispi_js_on_main("watchExit", 0, 0, 0);
    return true;
}

WISPI_INTERNAL void wispi_os_unlock(int file)
{
    (void)file;
}

WISPI_INTERNAL void wispi_os_mark_in_use(int file, bool in_use)
{
    (void)file;
    (void)in_use;
}

WISPI_INTERNAL bool wispi_os_is_in_use(int file)
{
    (void)file;
    return false;
}

WISPI_INTERNAL bool wispi_os_is_at(int file, const char *path)
{
    return wispi_js_on_main("isAt", file, WISPI_TO_JS(path), 0) > 0;
}

WISPI_INTERNAL wispi_path_kind wispi_os_path_kind(const char *path)
{
    double is_file = wispi_is_node() ? wispi_js("isFile", WISPI_TO_JS(path), 0, 0, 0) : -ENOENT;
    return is_file < 0 ? WISPI_PATH_FREE : is_file > 0 ? WISPI_PATH_FILE : WISPI_PATH_OTHER;
}

WISPI_INTERNAL int wispi_os_absolute_prefix(const char *path, wispi_builder *prefix)
{
    wispi_js_text("prefix", WISPI_TO_JS(path), prefix);
    return 0;
}

WISPI_INTERNAL int wispi_os_rename(const char *from, const char *to)
{
    return (int)-wispi_js_on_main("rename", WISPI_TO_JS(from), WISPI_TO_JS(to), 0);
}

WISPI_INTERNAL void wispi_os_remove(const char *path)
{
    wispi_js_on_main("remove", WISPI_TO_JS(path), 0, 0);
}

#endif
