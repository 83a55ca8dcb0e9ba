#include "base/folder.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

static void list_folder(const char *folder, wispi_array *files, wispi_array *folders)
{
    DIR *listing = opendir(folder);
    if (!listing) {
        say("warning: %s: %s", folder, strerror(errno));
        return;
    }
    const char *mark = strchr(FOLDER_MARKS, folder[strlen(folder) - 1]) ? "" : "/";
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        char *path = format_text("%s%s%s", folder, mark, entry->d_name);
        file_kind kind = entry->d_name[0] == '.' ? KIND_OTHER : kind_at(path);
        if (kind == KIND_FILE || kind == KIND_FOLDER)
            *WISPI_PUSH(char *, *(kind == KIND_FILE ? files : folders)) = path;
        else
            free(path);
    }
    closedir(listing);
}

wispi_array files_under(const char *folder)
{
    wispi_array files = {0}, folders = {0};
    list_folder(folder, &files, &folders);
    while (folders.count) {
        char *inner = *WISPI_AT(char *, folders, --folders.count);
        list_folder(inner, &files, &folders);
        free(inner);
    }
    wispi_array_free(&folders);
    sort_items(&files, sizeof(char *), by_text);
    return files;
}
