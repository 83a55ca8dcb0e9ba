/* Claiming a path for a new trace, without harm to what is there. */
#include "recorder/storage/claim.h"
#include "format/settings.h"
#include "os/authorship.h"
#include "os/privacy.h"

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

/* The error if the file in the way has a name that the user never gave. */
enum { WISPI_OTHER_NAME_TAKEN = ENOTEMPTY };

WISPI_PRIVATE int wispi_objection_to(wispi_found found, bool forces)
{
    if (found == WISPI_FOUND_SPECIAL)
        return EINVAL;
    if (forces || wispi_may_replace(found))
        return 0;
    return found == WISPI_FOUND_FOREIGN ? EEXIST : EACCES;
}

WISPI_INTERNAL int wispi_check_path(const char *path, bool forces)
{
    return wispi_objection_to(wispi_found_at(path), forces);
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

/* Others may have opened the empty file at the path, so a change of its mode would come too late.
 */
WISPI_PRIVATE int wispi_replace_with_private(const char *path, const wispi_privacy *privacy,
                                             bool *is_futile)
{
    char draft[WISPI_MAX_PATH];
    int handle, error = wispi_create_draft(path, privacy, draft, &handle);
    if (error)
        return error;
    *is_futile = !wispi_is_private_enough(handle, privacy); /* As on FAT. */
    wispi_os_close(handle);
    error = wispi_os_rename(draft, path);
    if (error)
        wispi_os_remove(draft);
    return error;
}

/* The path is empty for a moment while another run claims it, with the last trace already moved. */
WISPI_PRIVATE void wispi_add_privacy_of_old(wispi_privacy *privacy, const char *path)
{
    char old[WISPI_MAX_PATH];
    if (wispi_old_name(path, 0, old) && wispi_found_at(old) == WISPI_FOUND_TRACE)
        wispi_add_privacy_at(privacy, old);
}

/* Ends with the lock on an empty file at the path. Only the holder of a file's lock moves it, so
 * runs that start together never take each other's. */
WISPI_PRIVATE int wispi_claim(const char *path, bool forces, wispi_privacy *privacy, int *handle)
{
    bool is_futile = false;
    int attempt;
    for (attempt = 0; attempt < 16; attempt++) {
        wispi_path_kind kind = wispi_os_path_kind(path);
        wispi_found found;
        int error = kind == WISPI_PATH_OTHER ? EINVAL : wispi_os_open(path, true, handle);
        if (error)
            return error;
        found = wispi_found_in(*handle);
        if (kind == WISPI_PATH_FILE || found != WISPI_FOUND_NOTHING)
            wispi_add_privacy(privacy, *handle);
        if (found == WISPI_FOUND_NOTHING)
            wispi_add_privacy_of_old(privacy, path);
        error = wispi_objection_to(found, forces);
        if (!error && !wispi_os_try_lock(*handle))
            error = EBUSY;
        if (!error && wispi_os_is_at(*handle, path)) {
            found = wispi_found_in(*handle); /* It may have changed before the lock. */
            if (found == WISPI_FOUND_UNREADABLE) {
                error = EIO;
            } else if (!attempt && wispi_holds_nothing(*handle)) {
                wispi_os_remove(path);
            } else if (found != WISPI_FOUND_NOTHING) {
                error = wispi_keep_old(path, forces);
            } else if (is_futile || wispi_is_private_enough(*handle, privacy)) {
                return 0;
            } else {
                error = wispi_replace_with_private(path, privacy, &is_futile);
            }
        }
        wispi_os_close(*handle);
        if (error)
            return error;
    }
    return EBUSY;
}

/* The JSON will be as private as the trace, so the trace takes after the JSON that was there. */
WISPI_PRIVATE int wispi_claim_both(wispi_file *file, const char *json_path, bool forces,
                                   wispi_privacy *privacy)
{
    int error = json_path[0] ? wispi_check_path(json_path, forces) : 0;
    if (error)
        return error;
    if (json_path[0])
        wispi_add_privacy_at(privacy, json_path);
    error = wispi_claim(file->path, forces, privacy, &file->handle);
    return error == EEXIST && json_path[0] ? WISPI_OTHER_NAME_TAKEN : error;
}

WISPI_INTERNAL int wispi_file_create(wispi_file *file, char *json_path,
                                     const wispi_shared_page *first_page, bool forces)
{
    wispi_privacy privacy = {0, 0, 0, 0};
    int error = wispi_claim_both(file, json_path, forces, &privacy);
    if (error == EBUSY) {
        char bytes[24];
        wispi_builder suffix = wispi_build(bytes, sizeof bytes);
        wispi_add(&suffix, ".");
        wispi_add_number(&suffix, wispi_os_process_id());
        error = wispi_replace_extension(file->path, bytes, NULL);
        if (!error && json_path[0])
            error = wispi_replace_extension(json_path, bytes, NULL);
        if (!error)
            error = wispi_claim_both(file, json_path, forces, &privacy);
        error = error == EEXIST ? WISPI_OTHER_NAME_TAKEN : error;
    }
    if (error)
        return error;
    file->id = first_page->header.id;
    if (json_path[0])
        error = wispi_keep_old(json_path, forces);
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
    switch (error) {
    case EEXIST:
        return "it is a file that Wisp did not write";
    case WISPI_OTHER_NAME_TAKEN:
        return "the .wisp file beside it is one that Wisp did not write";
    case WISPI_NO_OLD_NAME:
        return "files that Wisp did not write have all the .old names for what is there";
    default:
        return wispi_os_error_text(error);
    }
}
