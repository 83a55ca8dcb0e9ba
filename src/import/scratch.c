#include "import/scratch.h"

#include "base/status.h"
#include "base/system.h"

#include <errno.h>

static void give_up(scratch_file *file, const char *verb)
{
    const char *cause = strerror(errno);
    file->is_broken = true;
    set_current_error(
        "cannot %s a temporary file in %s, which importing needs: %s; set " TEMPORARY_VARIABLE
        " to a folder with room",
        verb, temporary_folder(), cause);
}

void write_scratch(scratch_file *file, uint64_t offset, const void *bytes, size_t size)
{
    if (!file->is_open && !file->is_broken) {
        file->handle = create_nameless_file();
        file->is_open = file->handle >= 0;
        if (!file->is_open)
            give_up(file, "make");
    }
    for (size_t done = 0; done < size && !file->is_broken;) {
        int64_t wrote =
            write_at(file->handle, offset + done, (const char *)bytes + done, size - done);
        if (wrote <= 0)
            give_up(file, "write");
        done += (size_t)wrote;
    }
    file->size = WISPI_MAX(file->size, offset + size);
}

bool read_scratch(scratch_file *file, uint64_t offset, void *bytes, size_t size)
{
    errno = EIO;
    if (!file->is_broken && read_at(file->handle, offset, bytes, size) != (int64_t)size)
        give_up(file, "read");
    return !file->is_broken;
}

void close_scratch(scratch_file *file)
{
    if (file->is_open)
        close_handle(file->handle);
    *file = (scratch_file){0};
}
