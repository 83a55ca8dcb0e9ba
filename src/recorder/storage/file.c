/* The trace file: keeping hold of it, and giving out its space. */
#include "recorder/storage/recording.h"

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

/* A trace that is not at the path must once have been, or the path is meant for another. */
WISPI_PRIVATE bool wispi_may_join(wispi_file *file, uint64_t id, uint64_t creator, bool is_at_path)
{
    uint64_t words[offsetof(wispi_shared_page, control) / 8];
    const wispi_file_header *header = (const wispi_file_header *)(const void *)words;
    uint32_t path_check;
    if (wispi_os_read(file->handle, 0, words, sizeof words) != sizeof words)
        return false;
    memcpy(&path_check, (char *)words + offsetof(wispi_shared_page, path_check), sizeof path_check);
    memcpy(&file->id, (char *)words + offsetof(wispi_file_header, id), sizeof file->id);
    return wispi_is_our_header(header) &&
           (file->id == id || words[offsetof(wispi_shared_page, creator) / 8] == creator) &&
           (is_at_path || path_check == wispi_checksum(file->path, strlen(file->path)));
}

WISPI_PRIVATE bool wispi_join_at(wispi_file *file, const char *path, uint64_t id, uint64_t creator)
{
    if (!*path || wispi_os_open(path, false, &file->handle))
        return false;
    if (wispi_may_join(file, id, creator, path == file->path))
        return true;
    wispi_os_close(file->handle);
    return false;
}

WISPI_INTERNAL int wispi_file_join(wispi_file *file, uint64_t id, uint64_t creator)
{
    int error;
    file->handle = file->inherited;
    if (file->inherited && wispi_may_join(file, id, creator, false))
        wispi_os_close_on_exec(file->handle);
    else if (!(wispi_os_path_kind(file->path) == WISPI_PATH_FILE &&
               wispi_join_at(file, file->path, id, creator)) &&
             !wispi_join_at(file, file->alias, id, creator))
        return ESTALE;
    error = wispi_map_page(file);
    if (error)
        wispi_os_close(file->handle);
    return error;
}

WISPI_INTERNAL bool wispi_is_this_file(const wispi_file *file, int handle)
{
    uint64_t id;
    return wispi_os_read(handle, offsetof(wispi_file_header, id), &id, sizeof id) == sizeof id &&
           id == file->id;
}

WISPI_PRIVATE bool wispi_reopen(const wispi_file *file, const char *path, int *handle)
{
    if (!*path || wispi_os_open(path, false, handle))
        return false;
    if (wispi_is_this_file(file, *handle))
        return true;
    wispi_os_close(*handle);
    return false;
}

WISPI_INTERNAL int wispi_file_handle(wispi_file *file, int *handle)
{
    int known = WISPI_LOAD(&file->handle);
    *handle = known;
    if (wispi_is_this_file(file, known))
        return 0;
    /* The old number is the program's now, so it is not ours to close. */
    if (!wispi_reopen(file, file->path, handle) && !wispi_reopen(file, file->alias, handle))
        return ESTALE;
    if (!WISPI_CAS(&file->handle, &known, *handle)) {
        wispi_os_close(*handle);
        *handle = known;
    }
    return 0;
}

/* The last GiB of a disk, or the last twentieth of a small one, is left to others. A limit that
 * fits on the disk is the user's own choice. */
WISPI_PRIVATE bool wispi_has_room_until(wispi_file *file, uint64_t start, uint64_t end)
{
    enum { max_unchecked = 16 << 20 };
    wispi_shared_page *page = file->page;
    wispi_disk_space disk;
    uint64_t kept;
    int handle;
    if (end <= WISPI_LOAD(&page->room_until) || wispi_file_handle(file, &handle))
        return true;
    disk = wispi_os_disk_space(handle, file->path);
    kept = WISPI_MIN(disk.total / 20, UINT64_C(1) << 30);
    kept += kept / 8; /* For writes that are under way, and the names that come at the end. */
    if (!disk.total || (page->limit && page->limit - start <= disk.available))
        WISPI_STORE(&page->room_until, UINT64_MAX);
    else if (disk.available < kept + (end - start))
        return false;
    else
        WISPI_STORE(&page->room_until,
                    start + WISPI_MIN((disk.available - kept) / 4, (uint64_t)max_unchecked));
    return true;
}

WISPI_INTERNAL const char *wispi_append_error_text(int error)
{
    return error == ERANGE ? "the disk is nearly full, and the rest is left to others"
                           : wispi_os_error_text(error);
}

/* A write past the end would hide that, by making the file long again. */
WISPI_PRIVATE void wispi_note_if_cut(const wispi_file *file, int handle)
{
    uint64_t written = WISPI_LOAD(&file->page->header.written);
    char last;
    int error = 0;
    if (written && !wispi_os_read_checked(handle, written - 1, &last, 1, &error) && !error)
        wispi_note_gap(file->page, WISPI_GAP_TRUNCATED);
}

WISPI_PRIVATE int wispi_write_at(wispi_file *file, uint64_t offset, const void *bytes, size_t size)
{
    int handle, error = wispi_file_handle(file, &handle);
    size_t done;
    if (!error)
        wispi_note_if_cut(file, handle);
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
    if (WISPI_LOAD(&page->header.id) != file->id)
        return ESTALE;
    do {
        *offset = (before + alignment - 1) & ~(uint64_t)(alignment - 1);
        end = *offset + size;
        if (page->limit && end > page->limit && !file->ignores_limit)
            return EFBIG;
        if (!file->ignores_limit && !wispi_has_room_until(file, *offset, end)) {
            wispi_note_gap(page, WISPI_GAP_DISK);
            return ERANGE;
        }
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

WISPI_INTERNAL void wispi_let_go_of_file(wispi_recording *recording)
{
    int handle;
    if (WISPI_SWAP(&recording->was_truncated, 1u))
        return;
    (void)WISPI_SWAP(&recording->closed, 1u);
    if (!wispi_file_handle(&recording->file, &handle)) { /* Then its first page is still there. */
        wispi_note_gap(recording->file.page, WISPI_GAP_TRUNCATED);
        return;
    }
    (void)wispi_os_blank(recording->file.page, WISPI_PAGE);
    if (recording->segments)
        (void)wispi_os_blank(recording->segments,
                             (size_t)recording->segment_count * recording->segment_size);
    if (recording->names.bytes)
        (void)wispi_os_blank(recording->names.bytes, recording->names.size);
}

#ifdef WISPI_POSIX

WISPI_INTERNAL bool wispi_maps_for_all(const wispi_recording *recording, uintptr_t address)
{
    return address - (uintptr_t)recording->file.page < WISPI_PAGE ||
           address - (uintptr_t)recording->segments <
               (uintptr_t)recording->segment_count * recording->segment_size;
}

WISPI_INTERNAL bool wispi_survive_fault(wispi_recording *recording, uintptr_t address)
{
    int handle;
    if (!wispi_os_blank((void *)address, 1))
        return false;
    wispi_let_go_of_file(recording);
    /* Another thread may be only halfway through that, and a handler cannot fault again. */
    return !wispi_file_handle(&recording->file, &handle) ||
           wispi_os_blank(recording->file.page, WISPI_PAGE);
}

#endif
