/* The trace file: claiming its path, keeping hold of it, and giving out its space. */
#include "format/settings.h"
#include "record/recording.h"

#include <errno.h>

WISPI_PRIVATE int wispi_replace_extension(char *path, const char *added, const char *extension)
{
    const char *dot = strrchr(path, '.');
    size_t stem = dot && !dot[strcspn(dot, WISPI_SEPARATORS)] ? (size_t)(dot - path) : strlen(path);
    char bytes[WISPI_MAX_PATH];
    wispi_builder result = wispi_build(bytes, sizeof bytes);
    wispi_add_bytes(&result, path, stem);
    wispi_add(&result, added);
    wispi_add(&result, extension ? extension : path + stem);
    memcpy(path, bytes, result.size + 1);
    return result.overflowed ? ENAMETOOLONG : 0;
}

WISPI_INTERNAL int wispi_expand_path(const char *pattern, char *path, char *json_path)
{
    wispi_builder result = wispi_build(path, WISPI_MAX_PATH);
    const char *home = wispi_os_setting(WISPI_HOME_SETTING);
    int error = 0;
    /* Launchers and quoted settings pass a tilde on as it is. */
    if (home && pattern[0] == '~' && strspn(pattern + 1, WISPI_SEPARATORS)) {
        wispi_add(&result, home);
        pattern++;
    } else {
        error = wispi_os_absolute_prefix(pattern, &result);
    }
    for (; *pattern; pattern++) {
        int letter = pattern[0] == '%' ? (unsigned char)pattern[1] : 0;
        if (letter == 'p')
            wispi_add_number(&result, wispi_os_process_id());
        else if (letter == 'h')
            wispi_os_host_name(&result);
        else
            wispi_add_bytes(&result, pattern, 1);
        pattern += letter == 'p' || letter == 'h' || letter == '%';
    }
    json_path[0] = 0;
    if (error || result.overflowed)
        return error ? error : ENAMETOOLONG;
    if (!wispi_matches(wispi_c_string("*.json"), wispi_built(&result), true))
        return 0;
    if (result.size > WISPI_MAX_PATH - 64) /* Room to put a process id in the name. */
        return ENAMETOOLONG;
    memcpy(json_path, path, result.size + 1);
    return wispi_replace_extension(path, "", ".wisp");
}

WISPI_INTERNAL int wispi_keep_old(const char *path)
{
    char bytes[WISPI_MAX_PATH];
    wispi_builder old = wispi_build(bytes, sizeof bytes);
    wispi_path_kind kind = wispi_os_path_kind(path);
    if (kind != WISPI_PATH_FILE)
        return kind == WISPI_PATH_FREE ? 0 : EINVAL;
    wispi_add(&old, path);
    wispi_add(&old, ".old");
    return old.overflowed ? ENAMETOOLONG : wispi_os_rename(path, bytes);
}

WISPI_PRIVATE bool wispi_is_our_header(const wispi_file_header *header)
{
    return header->check == wispi_file_check(header) && header->version == WISPI_FORMAT_VERSION &&
           header->size == WISPI_PAGE;
}

/* Such a trace must not push the last real one out of its place as .old. */
WISPI_PRIVATE bool wispi_holds_nothing(int handle)
{
    struct {
        wispi_file_header header;
        unsigned char rest[offsetof(wispi_shared_page, threads) - sizeof(wispi_file_header)];
        uint32_t threads, was_silent;
    } found;
    return wispi_os_read(handle, 0, &found, sizeof found) == sizeof found &&
           wispi_is_our_header(&found.header) && found.was_silent && !found.threads;
}

/* Ends with the lock on an empty file at the path. Only the holder of a file's lock moves it, so
 * runs that start together never take each other's. */
WISPI_PRIVATE int wispi_claim(const char *path, int *handle)
{
    int attempt;
    for (attempt = 0; attempt < 16; attempt++) {
        char byte;
        int error = wispi_os_path_kind(path) == WISPI_PATH_OTHER
                        ? EINVAL
                        : wispi_os_open(path, true, handle);
        if (error)
            return error;
        if (!wispi_os_try_lock(*handle)) {
            error = EBUSY;
        } else if (wispi_os_is_at(*handle, path)) {
            if (!attempt && wispi_holds_nothing(*handle))
                wispi_os_remove(path);
            else if (wispi_os_read_checked(*handle, 0, &byte, 1, &error))
                error = wispi_keep_old(path);
            else if (!error)
                return 0;
        }
        wispi_os_close(*handle);
        if (error)
            return error;
    }
    return EBUSY;
}

WISPI_PRIVATE int wispi_map_page(wispi_file *file)
{
    file->page = (wispi_shared_page *)wispi_os_map(file->handle, 0, WISPI_PAGE);
    return file->page ? 0 : ENOMEM;
}

static unsigned char wispi_zeros[64 * 1024]; /* Not const, so that it takes no room on disk. */

WISPI_INTERNAL int wispi_file_create(wispi_file *file, char *json_path,
                                     const wispi_shared_page *first_page)
{
    int error = wispi_claim(file->path, &file->handle);
    if (error == EBUSY) {
        char bytes[24];
        wispi_builder suffix = wispi_build(bytes, sizeof bytes);
        wispi_add(&suffix, ".");
        wispi_add_number(&suffix, wispi_os_process_id());
        error = wispi_replace_extension(file->path, bytes, NULL);
        if (!error && json_path[0])
            error = wispi_replace_extension(json_path, bytes, NULL);
        if (!error)
            error = wispi_claim(file->path, &file->handle);
    }
    if (error)
        return error;
    file->id = first_page->header.id;
    if (json_path[0])
        error = wispi_keep_old(json_path);
    if (!error)
        error = wispi_os_write(file->handle, 0, first_page, WISPI_PAGE);
    if (!error)
        error = wispi_map_page(file);
    if (error) {
        wispi_os_remove(file->path);
        wispi_os_close(file->handle);
    }
    return error;
}

WISPI_INTERNAL int wispi_file_join(wispi_file *file, uint64_t id, uint64_t creator)
{
    struct {
        wispi_file_header header;
        uint64_t reserved, limit, creator;
    } found;
    int error = wispi_os_path_kind(file->path) == WISPI_PATH_FILE
                    ? wispi_os_open(file->path, false, &file->handle)
                    : ENOENT;
    if (error)
        return error;
    if (wispi_os_read(file->handle, 0, &found, sizeof found) != sizeof found ||
        !wispi_is_our_header(&found.header) || (found.header.id != id && found.creator != creator))
        error = ESTALE;
    else
        error = wispi_map_page(file);
    if (error)
        wispi_os_close(file->handle);
    else
        file->id = found.header.id;
    return error;
}

WISPI_PRIVATE bool wispi_is_this_file(const wispi_file *file, int handle)
{
    uint64_t id;
    return wispi_os_read(handle, offsetof(wispi_file_header, id), &id, sizeof id) == sizeof id &&
           id == file->id;
}

WISPI_INTERNAL int wispi_file_handle(wispi_file *file, int *handle)
{
    int known = WISPI_LOAD(&file->handle);
    *handle = known;
    if (wispi_is_this_file(file, known))
        return 0;
    /* The old number is the program's now, so it is not ours to close. */
    if (wispi_os_open(file->path, false, handle))
        return ESTALE;
    if (!wispi_is_this_file(file, *handle)) {
        wispi_os_close(*handle);
        return ESTALE;
    }
    if (!WISPI_CAS(&file->handle, &known, *handle)) {
        wispi_os_close(*handle);
        *handle = known;
    }
    return 0;
}

WISPI_PRIVATE int wispi_write_at(wispi_file *file, uint64_t offset, const void *bytes, size_t size)
{
    int handle, error = wispi_file_handle(file, &handle);
    size_t done;
    if (!error && bytes)
        return wispi_os_write(handle, offset, bytes, size);
    for (done = 0; !error && done < size; done += sizeof wispi_zeros)
        error = wispi_os_write(handle, offset + done, wispi_zeros,
                               WISPI_MIN(size - done, sizeof wispi_zeros));
    return error;
}

WISPI_INTERNAL int wispi_file_append(wispi_file *file, const void *bytes, uint32_t size,
                                     uint32_t alignment, uint64_t *offset)
{
    wispi_shared_page *page = file->page;
    uint64_t before = WISPI_LOAD(&page->reserved), end, written;
    int error;
    do {
        *offset = (before + alignment - 1) & ~(uint64_t)(alignment - 1);
        end = *offset + size;
        if (page->limit && end > page->limit && !file->ignores_limit)
            return EFBIG;
    } while (!WISPI_CAS(&page->reserved, &before, end));

    error = wispi_write_at(file, *offset, bytes, size);
    if (error == EBADF) /* Closed between the check and the write. */
        error = wispi_write_at(file, *offset, bytes, size);
    if (error) {
        /* A disk that fills takes part of a chunk, which would read as damage. */
        if (bytes && error != EFBIG && error != ESTALE)
            wispi_write_at(file, *offset, NULL, size);
        WISPI_CAS(&page->reserved, &end, before);
        return error;
    }
    written = WISPI_LOAD(&page->header.written);
    while (written < end && !WISPI_CAS(&page->header.written, &written, end))
        continue;
    return 0;
}

WISPI_INTERNAL void wispi_file_close(wispi_file *file)
{
    if (wispi_is_this_file(file, file->handle))
        wispi_os_close(file->handle);
    file->handle = WISPI_NO_FILE;
}
