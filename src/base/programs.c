#include "base/programs.h"

#include "base/memory.h"
#include "base/system.h"

#include <stdlib.h>

char *runnable_on_path(const char *name)
{
    const char *folders = getenv("PATH");
    char *found = NULL;
    folders = folders ? folders : "/usr/bin:/bin";
    for (bool more = true; more && !found;) {
        int size = (int)strcspn(folders, PATH_LIST_MARK);
        /* An empty entry is the working folder to a POSIX shell, and only a slip on Windows. */
        char *path = format_text("%.*s%s/%s", size, folders, size ? "" : ".", name);
        found = size || !SHELL_LOOKS_HERE ? runnable_at(path) : NULL;
        free(path);
        more = folders[size];
        folders += size + 1;
    }
    return found;
}
