/* Windows: names, settings and warnings, between the system's UTF-16 and the recorder's UTF-8. */
#include "os/win32.h"

#ifdef WISPI_WINDOWS

WISPI_INTERNAL void wispi_add_utf16(wispi_builder *text, const wchar_t *units, size_t count)
{
    int room = (int)(text->capacity - 1 - text->size), size = 0;
    if (count && room)
        size = WideCharToMultiByte(WISPI_CP_UTF8, 0, units, (int)count, text->bytes + text->size,
                                   room, NULL, NULL);
    text->overflowed = text->overflowed || (count && !size);
    text->size += (size_t)size;
    text->bytes[text->size] = 0;
}

WISPI_INTERNAL void wispi_os_host_name(wispi_builder *name)
{
    wchar_t units[64];
    wispi_dword count = WISPI_COUNT(units);
    if (GetComputerNameW(units, &count))
        wispi_add_utf16(name, units, count);
}

/* Takes one argument by the C library's rules, under which the program's name has no escapes. */
WISPI_PRIVATE const wchar_t *wispi_add_argument(wispi_builder *out, const wchar_t *at, bool is_name)
{
    bool is_quoted = false;
    while (*at && (is_quoted || (*at != ' ' && *at != '\t'))) {
        size_t slashes = 0, i, count = (*at & 0xfc00) == 0xd800 && at[1] ? 2 : 1;
        while (!is_name && at[slashes] == '\\')
            slashes++;
        at += slashes;
        for (i = *at == '"' ? slashes / 2 : slashes; i; i--)
            wispi_add(out, "\\");
        if (*at == '"') {
            bool is_doubled = slashes % 2 == 0 && is_quoted && !is_name && at[1] == '"';
            if (slashes % 2 || is_doubled)
                wispi_add(out, "\"");
            else
                is_quoted = !is_quoted;
            at += is_doubled ? 2 : 1;
        } else if (!slashes) {
            char bytes[8];
            wispi_builder character = wispi_build(bytes, sizeof bytes);
            wispi_add_utf16(&character, at, count);
            wispi_add(out, bytes);
            at += count;
        }
    }
    wispi_add_bytes(out, "", 1);
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

WISPI_INTERNAL void wispi_os_command_line(wispi_builder *arguments)
{
    const wchar_t *at = wispi_add_argument(arguments, GetCommandLineW(), true);
    while (*at)
        at = wispi_add_argument(arguments, at, false);
}

/* A value in UTF-8. Each different one is kept, since callers hold on to them. */
typedef struct wispi_kept_setting {
    const struct wispi_kept_setting *next;
    const char *value;
} wispi_kept_setting;

WISPI_PRIVATE const char *wispi_keep_setting(wispi_kept_setting *fresh)
{
    static const wispi_kept_setting *first;
    const wispi_kept_setting *known = fresh->next = WISPI_ACQUIRE(&first);
    for (; known; known = known->next) {
        if (!strcmp(known->value, fresh->value)) {
            wispi_os_free(fresh, 0);
            return known->value;
        }
    }
    while (!WISPI_CAS(&first, &fresh->next, (const wispi_kept_setting *)fresh))
        continue;
    return fresh->value;
}

WISPI_PRIVATE const char *wispi_read_setting(const wchar_t *name)
{
    size_t room = GetEnvironmentVariableW(name, NULL, 0), count;
    wispi_kept_setting *fresh = NULL;
    wispi_builder value;
    wchar_t *units;
    if (room)
        fresh = (wispi_kept_setting *)wispi_os_allocate(sizeof *fresh + room * (sizeof *units + 3));
    if (!fresh)
        return NULL;
    units = (wchar_t *)(void *)(fresh + 1);
    value = wispi_build((char *)(units + room), 3 * room);
    count = GetEnvironmentVariableW(name, units, (wispi_dword)room);
    count = count < room ? count : 0;
    /* In cmd, `set NAME="a b" && program` keeps the quotes and the space after them. */
    while (count && units[count - 1] == ' ')
        count--;
    if (count >= 2 && units[0] == '"' && units[count - 1] == '"')
        wispi_add_utf16(&value, units + 1, count - 2);
    else
        wispi_add_utf16(&value, units, count);
    fresh->value = value.bytes;
    return wispi_keep_setting(fresh);
}

WISPI_INTERNAL const char *wispi_os_setting(const char *name)
{
    wispi_dword host_error = GetLastError();
    const char *value = NULL;
    wchar_t units[64];
    if (MultiByteToWideChar(WISPI_CP_UTF8, 0, name, -1, units, WISPI_COUNT(units)))
        value = wispi_read_setting(units);
    SetLastError(host_error);
    return value && *value ? value : NULL;
}

/* A console would read bytes in its own code page. */
WISPI_INTERNAL void wispi_os_warn(const char *line, size_t size)
{
    void *output = GetStdHandle((wispi_dword)-12 /* STD_ERROR_HANDLE */);
    wchar_t units[512];
    int count = MultiByteToWideChar(WISPI_CP_UTF8, 0, line, (int)size, units, WISPI_COUNT(units));
    wispi_dword written;
    if (!count || !WriteConsoleW(output, units, (wispi_dword)count, &written, NULL))
        WriteFile(output, line, (wispi_dword)size, &written, NULL);
}

WISPI_INTERNAL const char *wispi_os_error_text(int error)
{
    switch (error) {
    case ENOENT:
        return "no such file or folder";
    case EACCES:
        return "permission denied";
    case EROFS:
        return "the disk is write-protected";
    case ENOSPC:
        return "the disk is full";
    case EFBIG:
        return "the file has reached its size limit";
    case ENAMETOOLONG:
        return "the path is too long";
    case EILSEQ:
        return "the path is not UTF-8, or has a character that Windows forbids";
    case ENOMEM:
        return "no memory could be mapped";
    case EINVAL:
        return "it is not an ordinary file";
    case EBUSY:
        return "another program is using it";
    case ESTALE:
        return "the file was closed, and is no longer at its path";
    default:
        return "input or output failed";
    }
}

#endif
