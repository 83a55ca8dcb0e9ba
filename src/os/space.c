/* How much room a file's disk has. */
#include "os/libc.h"
#include "os/win32.h"

#ifdef WISPI_POSIX

#include <sys/statvfs.h>

WISPI_INTERNAL wispi_disk_space wispi_os_disk_space(int file, const char *path)
{
    wispi_disk_space space = {0, 0};
    struct statvfs disk;
    (void)path;
    if (!fstatvfs(file, &disk)) {
        space.total = (uint64_t)disk.f_blocks * disk.f_frsize;
        space.available = (uint64_t)disk.f_bavail * disk.f_frsize;
    }
    return space;
}

#elif defined(WISPI_WINDOWS)

#ifdef __cplusplus
extern "C" {
#endif
union _ULARGE_INTEGER;
/* NOLINTBEGIN(readability-redundant-declaration): only after the program's windows.h. */
__declspec(dllimport) int __stdcall GetDiskFreeSpaceExW(const wchar_t *, union _ULARGE_INTEGER *,
                                                        union _ULARGE_INTEGER *,
                                                        union _ULARGE_INTEGER *);
/* NOLINTEND(readability-redundant-declaration) */
#ifdef __cplusplus
}
#endif

WISPI_INTERNAL wispi_disk_space wispi_os_disk_space(int file, const char *path)
{
    enum { utf8 = 65001 };
    wispi_disk_space space = {0, 0};
    wchar_t folder[WISPI_MAX_PATH];
    int size = MultiByteToWideChar(utf8, 0, path, -1, folder, WISPI_MAX_PATH);
    (void)file;
    while (size && folder[size - 1] != '/' && folder[size - 1] != '\\')
        folder[--size] = 0;
    if (!size || !GetDiskFreeSpaceExW(folder, (union _ULARGE_INTEGER *)(void *)&space.available,
                                      (union _ULARGE_INTEGER *)(void *)&space.total, NULL))
        space.total = 0;
    return space;
}

#else

WISPI_INTERNAL wispi_disk_space wispi_os_disk_space(int file, const char *path)
{
    wispi_disk_space unknown = {0, 0};
    (void)file, (void)path;
    return unknown;
}

#endif
