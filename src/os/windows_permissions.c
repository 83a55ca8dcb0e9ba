/* Permissions on Windows, where a file has only its list. These calls are ntdll's, so that a
 * program need link nothing more. */
#include "os/permissions.h"
#include "os/win32.h"

#ifdef WISPI_WINDOWS

enum { WISPI_PROTECTED_LIST = 0x1000 };

/* ACL, and ACE_HEADER. */
typedef struct wispi_list_head {
    uint16_t revision, size, count, spare;
} wispi_list_head;
typedef struct wispi_entry_head {
    uint8_t type, flags;
    uint16_t size;
} wispi_entry_head;

WISPI_PRIVATE bool wispi_find_native(void *function, const char *name)
{
    wispi_image ntdll;
    wispi_win_function found = GetModuleHandleExW(2 /* ..._UNCHANGED_REFCOUNT */, L"ntdll", &ntdll)
                                   ? GetProcAddress(ntdll, name)
                                   : NULL;
    memcpy(function, (const void *)&found, sizeof found);
    return found != NULL;
}

/* A list that only repeats its folder's counts as none. */
WISPI_PRIVATE uint32_t wispi_checksum_of_own_list(const wispi_security *security)
{
    enum { inherited = 0x10 };
    const unsigned char *list = (const unsigned char *)security + security->list;
    bool is_own = (security->control & WISPI_PROTECTED_LIST) != 0;
    wispi_list_head head;
    wispi_entry_head entry;
    size_t at;
    if (!security->list)
        return 0;
    memcpy(&head, list, sizeof head);
    for (at = sizeof head; head.count; head.count--, at += entry.size) {
        memcpy(&entry, list + at, sizeof entry);
        is_own = is_own || !(entry.flags & inherited);
    }
    return is_own ? wispi_checksum(list + sizeof head, at - sizeof head) | 1 : 0;
}

WISPI_INTERNAL bool wispi_os_permissions(int file, wispi_permissions *found)
{
    long(__stdcall * query)(void *, wispi_dword, void *, wispi_dword, wispi_dword *);
    wispi_security security;
    wispi_dword size;
    if (!wispi_find_native((void *)&query, "NtQuerySecurityObject") ||
        query((void *)(intptr_t)file, 4 /* DACL_SECURITY_INFORMATION */, &security, sizeof security,
              &size) < 0)
        return false;
    found->mode = 0666;
    found->group = 0;
    found->list = wispi_checksum_of_own_list(&security);
    return true;
}

WISPI_INTERNAL bool wispi_allow_only_user(wispi_security *security)
{
    enum { list_present = 4, self_relative = 0x8000, token_user = 1, all_access = 0x1f01ff };
    long(__stdcall * query)(void *, int, void *, wispi_dword, wispi_dword *);
    struct {
        const unsigned char *id;
        uintptr_t rest[24];
    } user;
    struct {
        wispi_list_head list;
        wispi_entry_head entry;
        uint32_t rights;
    } head = {{2, 0, 1, 0}, {0, 0, 0}, all_access};
    wispi_dword size;
    if (!wispi_find_native((void *)&query, "NtQueryInformationToken") ||
        query((void *)(intptr_t)-6 /* GetCurrentThreadEffectiveToken() */, token_user, &user,
              sizeof user, &size) < 0)
        return false;
    size = 8 + 4u * user.id[1];
    head.list.size = (uint16_t)(sizeof head + size);
    head.entry.size = (uint16_t)(head.list.size - sizeof head.list);
    memset(security, 0, sizeof *security);
    security->revision = 1;
    security->control = list_present | WISPI_PROTECTED_LIST | self_relative;
    security->list = offsetof(wispi_security, rest);
    memcpy(security->rest, &head, sizeof head);
    memcpy(security->rest + sizeof head, user.id, size);
    return true;
}

WISPI_INTERNAL bool wispi_os_set_group(int file, uint32_t group)
{
    (void)file;
    (void)group;
    return false;
}

/* A file has no mode here, so a private one stays as it was created. */
WISPI_INTERNAL void wispi_os_set_mode(int file, uint32_t mode)
{
    (void)file;
    (void)mode;
}

#endif
