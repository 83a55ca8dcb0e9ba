#include "base/whole_folder.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Paths are made beforehand, because a signal handler uses them. */
typedef struct folder_paths {
    char *folder, *files[MOST_FOLDER_FILES];
} folder_paths;

static const folder_plan *planned;
static folder_paths final, partial, earlier;
static FILE *current;
static volatile bool is_open, has_moved_earlier;

static folder_paths paths_in(char *folder)
{
    folder_paths paths = {.folder = folder};
    for (size_t i = 0; i < MOST_FOLDER_FILES && planned->names[i]; i++)
        paths.files[i] = format_text("%s/%s", folder, planned->names[i]);
    return paths;
}

static void free_paths(folder_paths *paths)
{
    for (size_t i = 0; i < MOST_FOLDER_FILES; i++)
        free(paths->files[i]);
    free(paths->folder);
}

static void remove_folder(const folder_paths *paths)
{
    for (size_t i = 0; i < MOST_FOLDER_FILES && paths->files[i]; i++)
        unlink(paths->files[i]);
    rmdir(paths->folder);
}

/* The earlier folder comes back unless the new one has taken its place. */
static void clean_up(void)
{
    if (!is_open)
        return;
    if (has_moved_earlier && kind_at(final.folder) == KIND_MISSING)
        replace_file(earlier.folder, final.folder);
    else if (has_moved_earlier)
        remove_folder(&earlier);
    remove_folder(&partial);
}

static _Noreturn void fail_to_write(void)
{
    fail("cannot write %s: %s", final.folder, strerror(errno));
}

static bool is_planned(const char *name)
{
    for (size_t i = 0; i < MOST_FOLDER_FILES && planned->names[i]; i++)
        if (!strcmp(name, planned->names[i]))
            return kind_at(final.files[i]) == KIND_FILE;
    return false;
}

static bool has_mark(void)
{
    char start[LONGEST_FOLDER_MARK];
    int handle = open_to_read(final.files[0]);
    if (handle == -1)
        return false;
    int64_t size = read_at(handle, 0, start, sizeof start);
    close_handle(handle);
    return size >= (int64_t)strlen(planned->mark) &&
           !memcmp(start, planned->mark, strlen(planned->mark));
}

/* Returns whether there is a folder to replace. */
static bool insist_on_room(void)
{
    file_kind kind = kind_at(final.folder);
    if (kind == KIND_MISSING)
        return false;
    if (kind != KIND_FOLDER)
        fail("%s exists and is no folder; give the export another name", final.folder);
    DIR *listing = opendir(final.folder);
    bool is_empty = true, is_ours = true;
    if (!listing)
        fail_to_write();
    for (const struct dirent *entry; is_ours && (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            is_empty = false;
            is_ours = is_planned(entry->d_name);
        }
    }
    closedir(listing);
    if (!is_empty && !(is_ours && has_mark()))
        fail("%s holds files that are not from an earlier export; give this one another name",
             final.folder);
    return true;
}

void whole_folder_open(const char *path, const folder_plan *plan)
{
    int size = (int)strlen(path);
    if (!strcmp(path, "-"))
        fail("this format is a folder, so it cannot go to stdout");
    while (size > 1 && strchr(FOLDER_MARKS, path[size - 1]))
        size--;
    planned = plan;
    final = paths_in(format_text("%.*s", size, path));
    partial = paths_in(format_text("%s.part%ld", final.folder, (long)getpid()));
    earlier = paths_in(format_text("%s.old%ld", final.folder, (long)getpid()));
    insist_on_room();
    atexit(clean_up);
    before_being_ended(clean_up);
    if (!make_folder(partial.folder))
        fail_to_write();
    is_open = true;
}

static void close_current(void)
{
    if (current && (ferror(current) || fclose(current)))
        fail_to_write();
    current = NULL;
}

FILE *whole_folder_next(size_t file)
{
    close_current();
    current = create_new_file(partial.files[file]);
    if (!current)
        fail_to_write();
    return current;
}

void whole_folder_close(void)
{
    close_current();
    has_moved_earlier = insist_on_room();
    if (has_moved_earlier && !replace_file(final.folder, earlier.folder)) {
        has_moved_earlier = false;
        fail_to_write();
    }
    if (!replace_file(partial.folder, final.folder))
        fail_to_write();
    clean_up();
    is_open = has_moved_earlier = false;
    free_paths(&final);
    free_paths(&partial);
    free_paths(&earlier);
}
