/* Preloaded, it steers the reads of trace.wisp through files in the working folder.
 *
 *     reads      if it exists, gains a byte for each read
 *     hold-one   the next read renames this to `held`, and waits until that is gone
 *     hold-all   each read makes `held`, and waits until `hold-all` is gone
 *     fail-at    reads fail with EIO once `reads` is as long as this file */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __GLIBC__

#include <sys/uio.h>

static bool is_trace(int handle)
{
    struct stat opened, named;
    return !fstat(handle, &opened) && !stat("trace.wisp", &named) &&
           opened.st_ino == named.st_ino && opened.st_dev == named.st_dev;
}

/* Returns how many reads came before. */
static off_t count_read(void)
{
    int handle = open("reads", O_WRONLY | O_APPEND);
    if (handle < 0)
        return 0;
    off_t count = write(handle, ".", 1) == 1 ? lseek(handle, 0, SEEK_CUR) : 1;
    close(handle);
    return count - 1;
}

static void wait_while(const char *path)
{
    while (!access(path, F_OK))
        usleep(1000);
}

static bool may_read(void)
{
    struct stat limit;
    off_t before = count_read();
    if (!rename("hold-one", "held"))
        wait_while("held");
    if (!access("hold-all", F_OK)) {
        close(creat("held", 0666));
        wait_while("hold-all");
    }
    return stat("fail-at", &limit) || before < limit.st_size;
}

__attribute__((visibility("default"))) ssize_t gated_read(int handle, void *bytes, size_t size,
                                                          off64_t offset) __asm__("pread64");

ssize_t gated_read(int handle, void *bytes, size_t size, off64_t offset)
{
    if (!is_trace(handle) || may_read())
        return preadv64(handle, &(struct iovec){bytes, size}, 1, offset);
    errno = EIO;
    return -1;
}

#endif
