#include "report/source.h"

#include "base/memory.h"
#include "base/system.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SOURCE = 16 << 20 };

static void split_lines(source_file *file, size_t size)
{
    const char *at = file->bytes, *end = at + size;
    file->size = size;
    if (size >= 3 && !memcmp(at, "\xef\xbb\xbf", 3))
        at += 3;
    while (at < end) {
        const char *start = at;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        *WISPI_PUSH(wispi_string, file->lines) = wispi_string_of(start, (size_t)(at - start));
        at += end - at > 1 && at[0] == '\r' && at[1] == '\n' ? 2 : at < end;
    }
}

static const char *read_file(source_file *file, const char *path, bool is_trusted)
{
    struct stat status;
    if (!is_trusted && is_network_path(path))
        return "it is on a host that only the trace names";
    if (stat(path, &status)) /* Before opening, since a device may act on that alone. */
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";
    if (status.st_size > LARGEST_SOURCE)
        return "it is larger than the limit of 16 MiB";
    int handle = open_to_read(path);
    if (handle < 0)
        return strerror(errno);
    size_t size = 0, wanted = (size_t)status.st_size;
    int64_t more = 0;
    file->bytes = allocate(wanted, 1);
    while (size < wanted && (more = read_at(handle, size, file->bytes + size, wanted - size)) > 0)
        size += (size_t)more;
    const char *why = more < 0 ? strerror(errno) : NULL;
    close_handle(handle);
    file->changed = status.st_mtime;
    split_lines(file, why ? 0 : size);
    return why;
}

/* NULL if no tail of the path is in the folder. The path may be from Windows. */
static char *find_moved(const char *path, const char *folder)
{
    for (const char *tail = path; tail; tail = strpbrk(tail, "/\\")) {
        tail += strspn(tail, "/\\");
        char *candidate = format_text("%s/%s", folder, tail);
        for (char *at = candidate + strlen(folder); (at = strchr(at, '\\'));)
            *at = '/';
        if (!access(candidate, F_OK))
            return candidate;
        free(candidate);
    }
    return NULL;
}

static bool read_stored(source_file *file, const wispi_trace *trace, uint32_t path)
{
    const wispi_array *text = wispi_stored_source(trace, path);
    if (text) {
        file->bytes = (char *)copy_string(wispi_string_of(text->items, text->count)).bytes;
        split_lines(file, text->count);
    }
    return text;
}

static const char zero_in_name[] = "its name holds a zero byte";

const char *read_source(source_file *file, const wispi_trace *trace, uint32_t path,
                        const char *folder)
{
    wispi_string recorded = copy_string(wispi_trace_string(trace, path));
    const char *why = strlen(recorded.bytes) < recorded.size ? zero_in_name : NULL;
    char *moved = folder && !why ? find_moved(recorded.bytes, folder) : NULL;
    *file = (source_file){0};
    if (!why && (moved || !read_stored(file, trace, path)))
        why = read_file(file, moved ? moved : recorded.bytes, moved);
    free(moved);
    free_string(recorded);
    return why;
}

/* Gives the path with its links resolved, to be freed, if that lies in the folder. */
static char *resolve_under(const char *path, const char *folder)
{
    char *whole = path && !is_network_path(path) ? whole_path(path) : NULL;
    char *top = whole_path(folder);
    size_t size = top ? strlen(top) : 0;
    bool is_under = whole && size && !strncmp(whole, top, size) && whole[size] &&
                    (strchr(FOLDER_MARKS, whole[size]) || strchr(FOLDER_MARKS, top[size - 1]));
    free(top);
    if (!is_under)
        free(whole);
    return is_under ? whole : NULL;
}

static char *find_allowed(const char *path, const wispi_array *folders)
{
    char *found = folders->count ? NULL : resolve_under(path, ".");
    EACH (const char *, folder, *folders)
        found = found ? found : resolve_under(path, *folder);
    EACH (const char *, folder, *folders) {
        char *moved = found ? NULL : find_moved(path, *folder);
        found = found ? found : resolve_under(moved, *folder);
        free(moved);
    }
    return found;
}

const char *read_allowed_source(source_file *file, const wispi_trace *trace, uint32_t path,
                                const wispi_array *folders)
{
    *file = (source_file){0};
    if (read_stored(file, trace, path))
        return NULL;
    wispi_string recorded = copy_string(wispi_trace_string(trace, path));
    const char *why = strlen(recorded.bytes) < recorded.size ? zero_in_name : NULL;
    char *found = why ? NULL : find_allowed(recorded.bytes, folders);
    if (found)
        why = read_file(file, found, true);
    else if (!why)
        why = folders->count ? "it is not under any of the source folders"
                             : "it is not under the current folder";
    free(found);
    free_string(recorded);
    return why;
}

bool is_newer_than_trace(const source_file *source, const wispi_trace *trace)
{
    EACH (wispi_source, recorded, trace->sources)
        if (recorded->header.wall_ns &&
            source->changed > (int64_t)(recorded->header.wall_ns / 1000000000))
            return true;
    return false;
}

void free_source(source_file *file)
{
    free(file->bytes);
    wispi_array_free(&file->lines);
}
