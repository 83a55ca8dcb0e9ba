/* Permissions on Linux and macOS. */
#include "os/permissions.h"
#include "os/libc.h"

#ifdef WISPI_POSIX

#ifdef __linux__
extern int wispi_libc_fchmod(int, mode_t) __asm__("fchmod");
extern int wispi_libc_fchown(int, uint32_t, uint32_t) __asm__("fchown");
extern ssize_t wispi_libc_fgetxattr(int, const char *, void *, size_t) __asm__("fgetxattr");
#else
#define wispi_libc_fchmod fchmod
#define wispi_libc_fchown fchown
#endif

WISPI_INTERNAL int wispi_os_open_to_read(const char *path, int *file)
{
    *file = wispi_libc_open(path, (WISPI_OPEN_FLAGS & ~O_RDWR) | O_RDONLY | O_NONBLOCK | O_NOCTTY);
    return *file < 0 ? errno : 0;
}

WISPI_INTERNAL int wispi_os_create(const char *path, bool is_private, int *file)
{
    *file = wispi_libc_open(path, WISPI_OPEN_FLAGS | O_CREAT | O_EXCL, is_private ? 0600 : 0666);
    return *file < 0 ? errno : 0;
}

WISPI_PRIVATE uint32_t wispi_checksum_of_list(int file)
{
#ifdef __linux__
    unsigned char list[260];
    ssize_t size = wispi_libc_fgetxattr(file, "system.posix_acl_access", list, sizeof list);
    if (size < 0 && errno == ERANGE) /* A list that is too long to compare is like no other. */
        return (uint32_t)wispi_os_monotonic_ns() | 1;
    return size > 0 ? wispi_checksum(list, (size_t)size) | 1 : 0;
#else
    (void)file;
    return 0;
#endif
}

WISPI_INTERNAL bool wispi_os_permissions(int file, wispi_permissions *found)
{
    struct stat status;
#if defined(SYS_statx) && !defined(__LP64__)
    /* Here fstat fails for a large file. */
    struct {
        uint32_t before_group[6], group;
        uint16_t mode;
        uint64_t rest[28];
    } wide;
    if (!wispi_libc_syscall(SYS_statx, (long)file, "", 0x1000L /* AT_EMPTY_PATH */,
                            0x12L /* STATX_MODE and STATX_GID */, &wide)) {
        found->mode = wide.mode & 07777u;
        found->group = wide.group;
        found->list = wispi_checksum_of_list(file);
        return true;
    }
#endif
    if (fstat(file, &status))
        return false;
    found->mode = status.st_mode & 07777u;
    found->group = status.st_gid;
    found->list = wispi_checksum_of_list(file);
    return true;
}

WISPI_INTERNAL bool wispi_os_set_group(int file, uint32_t group)
{
    return !wispi_libc_fchown(file, UINT32_MAX, group);
}

WISPI_INTERNAL void wispi_os_set_mode(int file, uint32_t mode)
{
    wispi_libc_fchmod(file, (mode_t)mode);
}

#endif
