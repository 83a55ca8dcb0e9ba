/* The trace file: keeping hold of it, and giving out its space. */
#include "record/recording.h"

#include <errno.h>

WISPI_INTERNAL bool wispi_is_our_header(const wispi_file_header *header)
{
    return header->check == wispi_file_check(header) && header->version == WISPI_FORMAT_VERSION &&
           header->size == WISPI_PAGE;
}

WISPI_INTERNAL int wispi_map_page(wispi_file *file)
{
    file->page = (wispi_shared_page *)wispi_os_map(file->handle, 0, WISPI_PAGE);
    return file->page ? 0 : ENOMEM;
}

static unsigned char wispi_zeros[64 * 1024]; /* Not const, so that it takes no room on disk. */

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
