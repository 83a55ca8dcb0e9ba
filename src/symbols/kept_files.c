#include "symbols/kept_files.h"

#include "base/memory.h"
#include "base/system.h"
#include "symbols/identity.h"

#include <stdlib.h>

/* A build runs any number of programs, and a process is often allowed only 1,024 handles. */
enum { MAX_KEPT = 400 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static wispi_strings keys;
static int handles[MAX_KEPT];

void keep_file(const char *path, const char *build_id, int handle)
{
    char *key = format_text("%s %s", build_id, path);
    pthread_mutex_lock(&lock);
    size_t count = keys.ends.count;
    if (count < MAX_KEPT && wispi_intern(&keys, wispi_c_string(key)) == count)
        handles[count] = handle;
    else
        close_handle(handle);
    pthread_mutex_unlock(&lock);
    free(key);
}

void keep_file_at(const char *path)
{
    char *whole = whole_path(path);
    int handle = whole && kind_at(whole) == KIND_FILE ? open_to_read(whole) : -1;
    identity found = handle < 0 ? (identity){0} : identify(handle, NULL);
    if (found.format == ELF_FORMAT && found.is_unique)
        keep_file(path, found.build_id, handle);
    else if (handle >= 0)
        close_handle(handle);
    free(whole);
}

int open_kept_file(const char *path, const char *build_id)
{
    char *key = format_text("%s %s", build_id, path);
    pthread_mutex_lock(&lock);
    uint32_t number = wispi_find_string(&keys, wispi_c_string(key));
    int handle = number == WISPI_NONE ? -1 : copy_handle(handles[number]);
    pthread_mutex_unlock(&lock);
    free(key);
    return handle;
}
