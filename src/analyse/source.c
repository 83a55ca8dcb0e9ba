#include "analyse/source.h"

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

const char *read_source(source_file *file, wispi_string path, const char *folder)
{
    *file = (source_file){0};
    if (memchr(path.bytes, 0, path.size))
        return "its name holds a zero byte";
    wispi_string recorded = copy_string(path);
    char *moved = folder ? find_moved(recorded.bytes, folder) : NULL;
    const char *why = read_file(file, moved ? moved : recorded.bytes, moved);
    free(moved);
    free_string(recorded);
    return why;
}

void free_source(source_file *file)
{
    free(file->bytes);
    wispi_array_free(&file->lines);
}
