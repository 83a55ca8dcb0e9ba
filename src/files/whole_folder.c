#include "files/whole_folder.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Paths are made beforehand, because a signal handler uses them. */
typedef struct folder_paths {
    char *folder, *files[MAX_FOLDER_FILES];
} folder_paths;

static const folder_plan *planned;
static folder_paths final, partial, earlier;
static wispi_privacy kept_privacy;
static FILE *current;
static volatile bool is_open, has_moved_earlier;

static folder_paths paths_in(char *folder)
{
    folder_paths paths = {.folder = folder};
    for (size_t i = 0; i < MAX_FOLDER_FILES && planned->names[i]; i++)
        paths.files[i] = format_text("%s/%s", folder, planned->names[i]);
    return paths;
}

static void free_paths(folder_paths *paths)
{
    for (size_t i = 0; i < MAX_FOLDER_FILES; i++)
        free(paths->files[i]);
    free(paths->folder);
}

static void remove_folder(const folder_paths *paths)
{
    for (size_t i = 0; i < MAX_FOLDER_FILES && paths->files[i]; i++)
        unlink(paths->files[i]);
    rmdir(paths->folder);
}

/* The earlier folder comes back unless the new one has taken its place. */
static void clean_up(void)
{
    if (!is_open)
        return;
    if (has_moved_earlier && kind_at(final.folder) == KIND_MISSING)
        wispi_os_rename(earlier.folder, final.folder);
    else if (has_moved_earlier)
        remove_folder(&earlier);
    remove_folder(&partial);
}

static void check(int error)
{
    if (error)
        fail("cannot write %s: %s", final.folder, strerror(error));
}

static bool is_planned(const char *name)
{
    for (size_t i = 0; i < MAX_FOLDER_FILES && planned->names[i]; i++)
        if (!strcmp(name, planned->names[i]))
            return kind_at(final.files[i]) == KIND_FILE;
    return false;
}

typedef enum { ROOM_FREE, ROOM_OURS, ROOM_FILE, ROOM_SHARED } folder_room;

static folder_room look_at_room(void)
{
    file_kind kind = kind_at(final.folder);
    if (kind != KIND_FOLDER)
        return kind == KIND_MISSING ? ROOM_FREE : ROOM_FILE;
    DIR *listing = opendir(final.folder);
    bool is_empty = true, is_ours = true;
    if (!listing)
        check(errno);
    for (const struct dirent *entry; listing && is_ours && (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            is_empty = false;
            is_ours = is_planned(entry->d_name);
        }
    }
    if (listing)
        closedir(listing);
    return is_empty || (is_ours && found_at(final.files[0]) == WISPI_FOUND_EXPORT) ? ROOM_OURS
                                                                                   : ROOM_SHARED;
}

static folder_room insist_on_room(void)
{
    folder_room room = look_at_room();
    if (room == ROOM_FILE && !(is_writing_forced() && kind_at(final.folder) == KIND_FILE))
        fail("%s exists and is no folder; give the export another name", final.folder);
    if (room == ROOM_SHARED && !is_writing_forced())
        fail("%s holds files that are not from an earlier export; give this one another name, or "
             "write among them with --force",
             final.folder);
    return room;
}

static folder_paths paths_beside(const char *ending)
{
    char name[WISPI_MAX_PATH];
    check(wispi_name_beside(final.folder, ending, name));
    return paths_in(copy_text(name));
}

static void add_earlier_privacy(void)
{
    int handle = kind_at(final.folder) == KIND_MISSING ? -1 : open_to_read(final.folder);
    if (handle != -1) {
        wispi_add_privacy(&kept_privacy, handle);
        close_handle(handle);
    }
    for (size_t i = 0; i < MAX_FOLDER_FILES && final.files[i]; i++)
        wispi_add_privacy_at(&kept_privacy, final.files[i]);
}

void whole_folder_open(const char *path, const folder_plan *plan, wispi_privacy privacy)
{
    int size = (int)strlen(path);
    if (!strcmp(path, "-"))
        fail("this format is a folder, so it cannot go to stdout");
    while (size > 1 && strchr(FOLDER_MARKS, path[size - 1]))
        size--;
    planned = plan;
    kept_privacy = privacy;
    final = paths_in(format_text("%.*s", size, path));
    partial = paths_beside(".part");
    earlier = paths_beside(".old");
    insist_on_room();
    add_earlier_privacy();
    atexit(clean_up);
    before_being_ended(clean_up);
    if (!make_folder(partial.folder))
        check(errno);
    is_open = true;
}

static void close_current(void)
{
    if (current && (ferror(current) || fclose(current)))
        check(errno ? errno : EIO);
    current = NULL;
}

FILE *whole_folder_next(size_t file)
{
    int handle;
    close_current();
    check(wispi_create_private(partial.files[file], &kept_privacy, &handle));
    if (!(current = stream_for(handle)))
        check(errno);
    return current;
}

/* Even --force deletes no file that the export has no need to replace. */
static void move_among_others(void)
{
    for (size_t i = 0; i < MAX_FOLDER_FILES && final.files[i]; i++)
        if (kind_at(partial.files[i]) == KIND_FILE)
            check(wispi_os_rename(partial.files[i], final.files[i]));
        else
            wispi_os_remove(final.files[i]);
}

static void take_place(folder_room room)
{
    int handle = open_to_read(partial.folder);
    if (handle != -1) {
        wispi_make_private(handle, &kept_privacy);
        close_handle(handle);
    }
    if (room == ROOM_FILE)
        wispi_os_remove(final.folder);
    has_moved_earlier = room == ROOM_OURS;
    int error = has_moved_earlier ? wispi_os_rename(final.folder, earlier.folder) : 0;
    has_moved_earlier = has_moved_earlier && !error;
    check(error ? error : wispi_os_rename(partial.folder, final.folder));
}

void whole_folder_close(void)
{
    close_current();
    folder_room room = insist_on_room();
    if (room == ROOM_SHARED)
        move_among_others();
    else
        take_place(room);
    clean_up();
    is_open = has_moved_earlier = false;
    free_paths(&final);
    free_paths(&partial);
    free_paths(&earlier);
}
