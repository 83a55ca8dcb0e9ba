/* Windows: files. A file's number is its handle, which always fits in 32 bits. */
#include "os/permissions.h"
#include "os/win32.h"

#ifdef WISPI_WINDOWS

#define WISPI_GENERIC_READ 0x80000000ul
#define WISPI_GENERIC_WRITE 0x40000000ul

enum { WISPI_CREATE_NEW = 1, WISPI_OPEN_EXISTING = 3, WISPI_OPEN_ALWAYS = 4 };

/* OVERLAPPED. */
typedef struct wispi_file_place {
    uintptr_t status, size;
    uint64_t offset;
    void *event;
} wispi_file_place;

typedef struct wispi_wide_path {
    const wchar_t *start;
    wchar_t units[WISPI_MAX_PATH + 8];
} wispi_wide_path;

WISPI_PRIVATE void *wispi_handle_of(int file)
{
    return (void *)(intptr_t)file;
}

WISPI_PRIVATE int wispi_last_errno(void)
{
    switch (GetLastError()) {
    case 2:  /* ERROR_FILE_NOT_FOUND */
    case 3:  /* ERROR_PATH_NOT_FOUND */
    case 15: /* ERROR_INVALID_DRIVE */
    case 53: /* ERROR_BAD_NETPATH */
    case 67: /* ERROR_BAD_NET_NAME */
        return ENOENT;
    case 5: /* ERROR_ACCESS_DENIED */
        return EACCES;
    case 6: /* ERROR_INVALID_HANDLE */
        return EBADF;
    case 8:    /* ERROR_NOT_ENOUGH_MEMORY */
    case 1450: /* ERROR_NO_SYSTEM_RESOURCES */
        return ENOMEM;
    case 19: /* ERROR_WRITE_PROTECT */
        return EROFS;
    case 32: /* ERROR_SHARING_VIOLATION */
    case 33: /* ERROR_LOCK_VIOLATION */
        return EBUSY;
    case 39:   /* ERROR_HANDLE_DISK_FULL */
    case 112:  /* ERROR_DISK_FULL */
    case 1295: /* ERROR_DISK_QUOTA_EXCEEDED */
        return ENOSPC;
    case 80:  /* ERROR_FILE_EXISTS */
    case 183: /* ERROR_ALREADY_EXISTS */
        return EEXIST;
    case 122: /* ERROR_INSUFFICIENT_BUFFER */
    case 206: /* ERROR_FILENAME_EXCED_RANGE */
        return ENAMETOOLONG;
    case 123:  /* ERROR_INVALID_NAME */
    case 1113: /* ERROR_NO_UNICODE_TRANSLATION */
        return EILSEQ;
    case 223: /* ERROR_FILE_TOO_LARGE */
        return EFBIG;
    default:
        return EIO;
    }
}

/* Past 260 characters a path needs the prefix \\?\, after which nothing is tidied. */
WISPI_PRIVATE int wispi_widen(const char *path, wispi_wide_path *wide)
{
    wchar_t given[WISPI_MAX_PATH], *full = wide->units + 8;
    wispi_dword count;
    wide->start = full;
    if (!MultiByteToWideChar(WISPI_CP_UTF8, 8 /* MB_ERR_INVALID_CHARS */, path, -1, given,
                             WISPI_MAX_PATH))
        return wispi_last_errno();
    count = GetFullPathNameW(given, WISPI_MAX_PATH, full, NULL);
    if (!count || count >= WISPI_MAX_PATH)
        return count ? ENAMETOOLONG : wispi_last_errno();
    if (!memcmp(full, L"\\\\.\\", 4 * sizeof *full))
        return EINVAL; /* A device, such as NUL. */
    if (count >= 248 && full[1] == ':')
        wide->start = (const wchar_t *)memcpy(full - 4, L"\\\\?\\", 4 * sizeof *full);
    else if (count >= 248 && full[2] != '?')
        wide->start = (const wchar_t *)memcpy(full - 6, L"\\\\?\\UNC", 7 * sizeof *full);
    return 0;
}

/* Others may read, write, move and delete it meanwhile. */
WISPI_PRIVATE int wispi_open_wide(const wchar_t *path, wispi_dword access, wispi_dword how,
                                  wispi_dword flags, wispi_security *security, int *file)
{
    struct {
        wispi_dword size;
        void *security;
        int is_inherited;
    } attributes = {sizeof attributes, security, 0};
    *file = (int)(intptr_t)CreateFileW(path, access, 7 /* FILE_SHARE_... */,
                                       (struct _SECURITY_ATTRIBUTES *)(void *)&attributes, how,
                                       flags, NULL);
    return *file == WISPI_NO_FILE ? wispi_last_errno() : 0;
}

WISPI_PRIVATE int wispi_open_path(const char *path, wispi_dword access, wispi_dword how,
                                  wispi_dword flags, int *file)
{
    wispi_wide_path wide;
    int error = wispi_widen(path, &wide);
    *file = WISPI_NO_FILE;
    return error ? error : wispi_open_wide(wide.start, access, how, flags, NULL, file);
}

WISPI_INTERNAL int wispi_open_to_read(const wchar_t *path, int *file)
{
    return wispi_open_wide(path, WISPI_GENERIC_READ, WISPI_OPEN_EXISTING, 0, NULL, file);
}

WISPI_INTERNAL int wispi_os_open(const char *path, bool create, int *file)
{
    return wispi_open_path(path, WISPI_GENERIC_READ | WISPI_GENERIC_WRITE,
                           create ? WISPI_OPEN_ALWAYS : WISPI_OPEN_EXISTING, 0, file);
}

WISPI_INTERNAL int wispi_os_open_to_read(const char *path, int *file)
{
    return wispi_open_path(path, WISPI_GENERIC_READ, WISPI_OPEN_EXISTING, 0, file);
}

WISPI_INTERNAL int wispi_os_create(const char *path, bool is_private, int *file)
{
    wispi_security security;
    wispi_wide_path wide;
    int error = is_private && !wispi_allow_only_user(&security) ? EACCES : wispi_widen(path, &wide);
    return error ? error
                 : wispi_open_wide(wide.start, WISPI_GENERIC_READ | WISPI_GENERIC_WRITE,
                                   WISPI_CREATE_NEW, 0, is_private ? &security : NULL, file);
}

WISPI_INTERNAL void wispi_os_close(int file)
{
    CloseHandle(wispi_handle_of(file));
}

/* A reparse point counts as a file, since OneDrive makes every file one. */
WISPI_INTERNAL wispi_path_kind wispi_os_path_kind(const char *path)
{
    enum { folder_or_device = 0x50 };
    wispi_wide_path wide;
    int error = wispi_widen(path, &wide);
    wispi_dword attributes = error ? UINT32_MAX : GetFileAttributesW(wide.start);
    if (attributes == UINT32_MAX)
        return error == EINVAL ? WISPI_PATH_OTHER : WISPI_PATH_FREE;
    return attributes & folder_or_device ? WISPI_PATH_OTHER : WISPI_PATH_FILE;
}

/* A path that begins with one slash lacks only its drive. */
WISPI_INTERNAL int wispi_os_absolute_prefix(const char *path, wispi_builder *prefix)
{
    size_t slashes = strspn(path, WISPI_SEPARATORS);
    wchar_t units[WISPI_MAX_PATH];
    wispi_dword count;
    if (slashes > 1 || (path[0] && path[1] == ':'))
        return 0;
    count = GetFullPathNameW(slashes ? L"\\" : L".\\", WISPI_MAX_PATH, units, NULL);
    if (!count || count >= WISPI_MAX_PATH)
        return count ? ENAMETOOLONG : wispi_last_errno();
    wispi_add_utf16(prefix, units, count - slashes);
    return prefix->overflowed ? ENAMETOOLONG : 0;
}

/* A file that is open anywhere cannot be replaced, and may keep its name after it is deleted. But
 * it can be moved. Readers of a folder pass over the name that it gets. */
WISPI_PRIVATE bool wispi_move_aside(const char *path, const wchar_t *wide, wispi_wide_path *aside)
{
    char bytes[WISPI_MAX_PATH];
    wispi_builder name = wispi_build(bytes, sizeof bytes);
    wispi_add(&name, path);
    wispi_add(&name, ".");
    wispi_add_number(&name, wispi_os_monotonic_ns());
    wispi_add(&name, ".old");
    return !name.overflowed && wispi_os_path_kind(path) == WISPI_PATH_FILE &&
           !wispi_widen(bytes, aside) && MoveFileExW(wide, aside->start, 0);
}

/* DeleteFile may refuse a file that is mapped. */
WISPI_PRIVATE void wispi_delete(const wchar_t *path)
{
    enum { delete_access = 0x10000, delete_on_close = 0x4000000 };
    int file;
    if (!wispi_open_wide(path, delete_access, WISPI_OPEN_EXISTING, delete_on_close, NULL, &file))
        wispi_os_close(file);
}

WISPI_INTERNAL int wispi_os_rename(const char *from, const char *to)
{
    wispi_wide_path source, target, aside;
    int error = wispi_widen(from, &source);
    if (!error)
        error = wispi_widen(to, &target);
    if (error || MoveFileExW(source.start, target.start, 1 /* MOVEFILE_REPLACE_EXISTING */))
        return error;
    error = wispi_last_errno();
    if (error != EACCES || GetFileAttributesW(target.start) & 1 /* FILE_ATTRIBUTE_READONLY */ ||
        !wispi_move_aside(to, target.start, &aside))
        return error;
    if (!MoveFileExW(source.start, target.start, 0)) {
        MoveFileExW(aside.start, target.start, 0);
        return error;
    }
    wispi_delete(aside.start);
    return 0;
}

WISPI_INTERNAL void wispi_os_remove(const char *path)
{
    wispi_wide_path wide, aside;
    if (!wispi_widen(path, &wide))
        wispi_delete(wispi_move_aside(path, wide.start, &aside) ? aside.start : wide.start);
}

WISPI_INTERNAL bool wispi_os_is_at(int file, const char *path)
{
    struct {
        wispi_dword attributes, times[6], volume, size[2], links, index[2];
    } opened, named;
    bool is_same;
    int other;
    if (wispi_open_path(path, 0, WISPI_OPEN_EXISTING, 0, &other))
        return false;
    is_same = GetFileInformationByHandle(wispi_handle_of(file),
                                         (struct _BY_HANDLE_FILE_INFORMATION *)(void *)&opened) &&
              GetFileInformationByHandle(wispi_handle_of(other),
                                         (struct _BY_HANDLE_FILE_INFORMATION *)(void *)&named) &&
              opened.volume == named.volume && !memcmp(opened.index, named.index, 8);
    wispi_os_close(other);
    return is_same;
}

/* A lock here also bars reading and writing, so these bytes lie far beyond any file's end. */
enum { WISPI_LOCK_HIGH = 0x40000000, WISPI_OWNER_BYTE = 0, WISPI_USER_BYTE, WISPI_ASKER_BYTE };

/* False if another has it for all the attempts. A file system without locks stops nobody. */
WISPI_PRIVATE bool wispi_lock_byte(int file, wispi_dword byte, bool is_exclusive, uint32_t attempts)
{
    enum { fail_immediately = 1, exclusive = 2 };
    uint32_t attempt;
    for (attempt = 0; attempt < attempts; attempt++) {
        wispi_file_place place = {0, 0, (uint64_t)WISPI_LOCK_HIGH << 32 | byte, NULL};
        if (attempt)
            wispi_os_wait(attempt);
        if (LockFileEx(wispi_handle_of(file),
                       is_exclusive ? fail_immediately | exclusive : fail_immediately, 0, 1, 0,
                       (struct _OVERLAPPED *)(void *)&place) ||
            wispi_last_errno() != EBUSY)
            return true;
    }
    return false;
}

WISPI_PRIVATE void wispi_unlock_byte(int file, wispi_dword byte)
{
    UnlockFile(wispi_handle_of(file), byte, WISPI_LOCK_HIGH, 1, 0);
}

WISPI_INTERNAL bool wispi_os_try_lock(int file)
{
    return wispi_lock_byte(file, WISPI_OWNER_BYTE, true, 1);
}

WISPI_INTERNAL void wispi_os_unlock(int file)
{
    wispi_unlock_byte(file, WISPI_OWNER_BYTE);
}

/* The only way to ask about a lock is to take it, so a mark may have to wait for an asker, and
 * askers take turns. */
enum { WISPI_LOCK_ATTEMPTS = 128 };

WISPI_INTERNAL void wispi_os_mark_in_use(int file, bool in_use)
{
    if (in_use)
        wispi_lock_byte(file, WISPI_USER_BYTE, false, WISPI_LOCK_ATTEMPTS);
    else
        wispi_unlock_byte(file, WISPI_USER_BYTE);
}

WISPI_INTERNAL bool wispi_os_is_in_use(int file)
{
    bool has_turn = wispi_lock_byte(file, WISPI_ASKER_BYTE, true, WISPI_LOCK_ATTEMPTS);
    bool is_free = wispi_lock_byte(file, WISPI_USER_BYTE, true, 1);
    if (is_free)
        wispi_unlock_byte(file, WISPI_USER_BYTE);
    if (has_turn)
        wispi_unlock_byte(file, WISPI_ASKER_BYTE);
    return !is_free;
}

enum { WISPI_LARGEST_TRANSFER = 1 << 24 };

WISPI_INTERNAL size_t wispi_os_read_checked(int file, uint64_t offset, void *bytes, size_t size,
                                            int *error)
{
    size_t done = 0;
    wispi_dword got = 1;
    for (; done < size && got; done += got) {
        wispi_file_place place = {0, 0, offset + done, NULL};
        if (!ReadFile(wispi_handle_of(file), (char *)bytes + done,
                      (wispi_dword)WISPI_MIN(size - done, (size_t)WISPI_LARGEST_TRANSFER), &got,
                      (struct _OVERLAPPED *)(void *)&place)) {
            if (GetLastError() != 38 /* ERROR_HANDLE_EOF */)
                *error = wispi_last_errno();
            break;
        }
    }
    return done;
}

WISPI_INTERNAL int wispi_os_write(int file, uint64_t offset, const void *bytes, size_t size)
{
    size_t done = 0;
    wispi_dword put = 0;
    for (; done < size; done += put) {
        wispi_file_place place = {0, 0, offset + done, NULL};
        if (!WriteFile(wispi_handle_of(file), (const char *)bytes + done,
                       (wispi_dword)WISPI_MIN(size - done, (size_t)WISPI_LARGEST_TRANSFER), &put,
                       (struct _OVERLAPPED *)(void *)&place))
            return wispi_last_errno();
        if (!put)
            return EIO;
    }
    return 0;
}

/* The view keeps its mapping alive, and the system writes it out however the process ends. */
WISPI_INTERNAL void *wispi_os_map(int file, uint64_t offset, size_t size)
{
    size_t before = (size_t)(offset % WISPI_GRANULE);
    void *mapping, *view;
    if (file == WISPI_NO_FILE) /* That handle stands for the paging file. */
        return NULL;
    mapping = CreateFileMappingW(wispi_handle_of(file), NULL, WISPI_PAGE_READWRITE, 0, 0, NULL);
    if (!mapping)
        return NULL;
    view = MapViewOfFile(mapping, 2 /* FILE_MAP_WRITE */, (wispi_dword)(offset >> 32),
                         (wispi_dword)(offset - before), size + before);
    CloseHandle(mapping);
    return view ? (char *)view + before : NULL;
}

#endif
