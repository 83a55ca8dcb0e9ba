#include "os/privacy.h"

enum { WISPI_OTHERS_READ = 044, WISPI_OTHERS_USE = 066 };

WISPI_INTERNAL void wispi_add_privacy(wispi_privacy *privacy, int file)
{
    wispi_permissions found = {0, 0, 0};
    uint32_t barred, otherwise;
    if (file == WISPI_NO_FILE || !wispi_os_permissions(file, &found))
        found.mode = 0;
    barred = ~found.mode & WISPI_OTHERS_USE;
    /* In another group, anyone may count as a member or as one of the rest. */
    otherwise = found.list || barred & WISPI_OTHERS_READ ? (uint32_t)WISPI_OTHERS_USE : barred;
    if (privacy->barred == privacy->barred_otherwise) {
        privacy->group = found.group;
        privacy->list = found.list;
    }
    privacy->barred |=
        privacy->group == found.group && privacy->list == found.list ? barred : otherwise;
    privacy->barred_otherwise |= otherwise;
}

WISPI_INTERNAL void wispi_add_privacy_at(wispi_privacy *privacy, const char *path)
{
    int file;
    if (wispi_os_path_kind(path) != WISPI_PATH_FILE)
        return;
    if (wispi_os_open_to_read(path, &file)) {
        wispi_add_privacy(privacy, WISPI_NO_FILE);
        return;
    }
    wispi_add_privacy(privacy, file);
    wispi_os_close(file);
}

/* Whoever may not list a folder may not enter it either. */
WISPI_PRIVATE uint32_t wispi_allowed_mode(wispi_permissions has, const wispi_privacy *privacy)
{
    uint32_t barred = has.group == privacy->group && has.list == privacy->list
                          ? privacy->barred
                          : privacy->barred_otherwise;
    return has.mode & ~(barred | (barred & WISPI_OTHERS_READ) >> 2);
}

/* `has` is left with a mode of zero if that cannot be told. */
WISPI_PRIVATE bool wispi_meets_privacy(int file, const wispi_privacy *privacy,
                                       wispi_permissions *has)
{
    memset(has, 0, sizeof *has);
    return !privacy->barred_otherwise ||
           (wispi_os_permissions(file, has) && wispi_allowed_mode(*has, privacy) == has->mode);
}

WISPI_INTERNAL bool wispi_is_private_enough(int file, const wispi_privacy *privacy)
{
    wispi_permissions has;
    return wispi_meets_privacy(file, privacy, &has);
}

/* A group that may read the source may read what is made from it, if we can give it that. */
WISPI_PRIVATE void wispi_narrow(int file, wispi_permissions usual, const wispi_privacy *privacy)
{
    if (usual.group != privacy->group && usual.list == privacy->list &&
        privacy->barred != privacy->barred_otherwise && wispi_os_set_group(file, privacy->group))
        usual.group = privacy->group;
    wispi_os_set_mode(file, usual.mode ? wispi_allowed_mode(usual, privacy) : 0600);
}

WISPI_INTERNAL void wispi_make_private(int file, const wispi_privacy *privacy)
{
    wispi_permissions has;
    if (!wispi_meets_privacy(file, privacy, &has))
        wispi_narrow(file, has, privacy);
}

/* Only a new file shows what the umask and the folder give. If that is too much, someone may have
 * opened it already, so another takes its place. */
WISPI_INTERNAL int wispi_create_private(const char *path, const wispi_privacy *privacy, int *file)
{
    wispi_permissions usual;
    int error = wispi_os_create(path, false, file);
    if (error || wispi_meets_privacy(*file, privacy, &usual))
        return error;
    wispi_os_close(*file);
    wispi_os_remove(path);
    error = wispi_os_create(path, true, file);
    if (!error)
        wispi_narrow(*file, usual, privacy);
    return error;
}

WISPI_INTERNAL int wispi_name_beside(const char *path, const char *ending, char *name)
{
    uint32_t attempt;
    for (attempt = 0; attempt < 1000; attempt++) {
        wispi_builder text = wispi_build(name, WISPI_MAX_PATH);
        wispi_add(&text, path);
        wispi_add(&text, ending);
        wispi_add_number(&text, wispi_os_process_id() + attempt);
        if (text.overflowed)
            return ENAMETOOLONG;
        if (wispi_os_path_kind(name) == WISPI_PATH_FREE)
            return 0;
    }
    return EEXIST;
}

WISPI_INTERNAL int wispi_create_draft(const char *path, const wispi_privacy *privacy, char *name,
                                      int *file)
{
    int error = wispi_name_beside(path, ".part", name);
    return error ? error : wispi_create_private(name, privacy, file);
}
