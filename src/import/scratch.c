#include "import/scratch.h"

#include "base/message.h"
#include "base/system.h"

#include <errno.h>

static _Noreturn void give_up(const char *verb)
{
    const char *cause = strerror(errno);
    fail("cannot %s a temporary file in %s, which reading JSON needs: %s; set " TEMPORARY_VARIABLE
         " to a folder with room",
         verb, temporary_folder(), cause);
}

void write_scratch(scratch_file *file, uint64_t offset, const void *bytes, size_t size)
{
    if (!file->is_open && (file->handle = create_nameless_file()) < 0)
        give_up("make");
    file->is_open = true;
    for (size_t done = 0; done < size;) {
        int64_t wrote =
            write_at(file->handle, offset + done, (const char *)bytes + done, size - done);
        if (wrote <= 0)
            give_up("write");
        done += (size_t)wrote;
    }
    file->size = WISPI_MAX(file->size, offset + size);
}

void read_scratch(const scratch_file *file, uint64_t offset, void *bytes, size_t size)
{
    errno = EIO;
    if (read_at(file->handle, offset, bytes, size) != (int64_t)size)
        give_up("read");
}

void close_scratch(scratch_file *file)
{
    if (file->is_open)
        close_handle(file->handle);
    *file = (scratch_file){0};
}
