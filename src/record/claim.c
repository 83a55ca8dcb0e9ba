/* Claiming a path for a new trace, without harm to what is there. */
#include "record/claim.h"
#include "format/settings.h"

#include <errno.h>

WISPI_PRIVATE int wispi_replace_extension(char *path, const char *added, const char *extension)
{
    const char *dot = strrchr(path, '.');
    size_t stem = dot && !dot[strcspn(dot, WISPI_SEPARATORS)] ? (size_t)(dot - path) : strlen(path);
    char bytes[WISPI_MAX_PATH];
    wispi_builder result = wispi_build(bytes, sizeof bytes);
    wispi_add_bytes(&result, path, stem);
    wispi_add(&result, added);
    wispi_add(&result, extension ? extension : path + stem);
    memcpy(path, bytes, result.size + 1);
    return result.overflowed ? ENAMETOOLONG : 0;
}

WISPI_INTERNAL int wispi_expand_path(const char *pattern, char *path, char *json_path)
{
    wispi_builder result = wispi_build(path, WISPI_MAX_PATH);
    const char *home = wispi_os_setting(WISPI_HOME_SETTING);
    int error = 0;
    /* Launchers and quoted settings pass a tilde on as it is. */
    if (home && pattern[0] == '~' && strspn(pattern + 1, WISPI_SEPARATORS)) {
        wispi_add(&result, home);
        pattern++;
    } else {
        error = wispi_os_absolute_prefix(pattern, &result);
    }
    for (; *pattern; pattern++) {
        int letter = pattern[0] == '%' ? (unsigned char)pattern[1] : 0;
        if (letter == 'p')
            wispi_add_number(&result, wispi_os_process_id());
        else if (letter == 'h')
            wispi_os_host_name(&result);
        else
            wispi_add_bytes(&result, pattern, 1);
        pattern += letter == 'p' || letter == 'h' || letter == '%';
    }
    json_path[0] = 0;
    if (error || result.overflowed)
        return error ? error : ENAMETOOLONG;
    if (!wispi_matches(wispi_c_string("*.json"), wispi_built(&result), true))
        return 0;
    if (result.size > WISPI_MAX_PATH - 64) /* Room to put a process id in the name. */
        return ENAMETOOLONG;
    memcpy(json_path, path, result.size + 1);
    return wispi_replace_extension(path, "", ".wisp");
}

WISPI_INTERNAL int wispi_keep_old(const char *path)
{
    char bytes[WISPI_MAX_PATH];
    wispi_builder old = wispi_build(bytes, sizeof bytes);
    wispi_path_kind kind = wispi_os_path_kind(path);
    if (kind != WISPI_PATH_FILE)
        return kind == WISPI_PATH_FREE ? 0 : EINVAL;
    wispi_add(&old, path);
    wispi_add(&old, ".old");
    return old.overflowed ? ENAMETOOLONG : wispi_os_rename(path, bytes);
}

/* Such a trace must not push the last real one out of its place as .old. */
WISPI_PRIVATE bool wispi_holds_nothing(int handle)
{
    struct {
        wispi_file_header header;
        unsigned char rest[offsetof(wispi_shared_page, threads) - sizeof(wispi_file_header)];
        uint32_t threads, was_silent;
    } found;
    return wispi_os_read(handle, 0, &found, sizeof found) == sizeof found &&
           wispi_is_our_header(&found.header) && found.was_silent && !found.threads;
}

/* Ends with the lock on an empty file at the path. Only the holder of a file's lock moves it, so
 * runs that start together never take each other's. */
WISPI_PRIVATE int wispi_claim(const char *path, int *handle)
{
    int attempt;
    for (attempt = 0; attempt < 16; attempt++) {
        char byte;
        int error = wispi_os_path_kind(path) == WISPI_PATH_OTHER
                        ? EINVAL
                        : wispi_os_open(path, true, handle);
        if (error)
            return error;
        if (!wispi_os_try_lock(*handle)) {
            error = EBUSY;
        } else if (wispi_os_is_at(*handle, path)) {
            if (!attempt && wispi_holds_nothing(*handle))
                wispi_os_remove(path);
            else if (wispi_os_read_checked(*handle, 0, &byte, 1, &error))
                error = wispi_keep_old(path);
            else if (!error)
                return 0;
        }
        wispi_os_close(*handle);
        if (error)
            return error;
    }
    return EBUSY;
}

WISPI_INTERNAL int wispi_file_create(wispi_file *file, char *json_path,
                                     const wispi_shared_page *first_page, bool forces)
{
    int error = wispi_claim(file->path, &file->handle);
    (void)forces;
    if (error == EBUSY) {
        char bytes[24];
        wispi_builder suffix = wispi_build(bytes, sizeof bytes);
        wispi_add(&suffix, ".");
        wispi_add_number(&suffix, wispi_os_process_id());
        error = wispi_replace_extension(file->path, bytes, NULL);
        if (!error && json_path[0])
            error = wispi_replace_extension(json_path, bytes, NULL);
        if (!error)
            error = wispi_claim(file->path, &file->handle);
    }
    if (error)
        return error;
    file->id = first_page->header.id;
    if (json_path[0])
        error = wispi_keep_old(json_path);
    if (!error)
        error = wispi_os_write(file->handle, 0, first_page, WISPI_PAGE);
    if (!error)
        error = wispi_map_page(file);
    if (error) {
        wispi_os_remove(file->path);
        wispi_os_close(file->handle);
    }
    return error;
}

WISPI_INTERNAL const char *wispi_output_error_text(int error)
{
    return error == EEXIST ? "it is a file that Wisp did not write" : wispi_os_error_text(error);
}
