#include "capture/launch/wasm_traces.h"

#include "base/memory.h"
#include "base/message.h"
#include "files/destination.h"
#include "load/open.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns its handle, or WISPI_NO_FILE if it is something else. */
static int open_wasm_trace(const char *path, uint64_t id)
{
    wispi_shared_page page;
    int handle;
    if (wispi_os_path_kind(path) != WISPI_PATH_FILE || wispi_os_open(path, false, &handle))
        return WISPI_NO_FILE;
    if (wispi_os_read(handle, 0, &page, sizeof page) == sizeof page && page.creator == id &&
        wispi_found_in(handle) == WISPI_FOUND_TRACE)
        return handle;
    wispi_os_close(handle);
    return WISPI_NO_FILE;
}

static void count(const char *path, int handle, launch_result *result)
{
    wispi_trace trace;
    open_unnamed_trace(&trace, path, handle, NULL);
    const wispi_source *source = trace.sources.items;
    EACH (wispi_track_info, track, trace.tracks)
        result->events += track->events;
    result->lost = source->header.flags & WISPI_FILE_RING ? 0 : wispi_count_losses(&trace).events;
    result->bytes = source->size;
    result->silence = NULL;
    close_trace(&trace);
}

/* Returns whether it is a guest. */
static bool take_in(const char *path, uint64_t id, launch_result *result)
{
    int handle = open_wasm_trace(path, id);
    bool takes_over = result->silence;
    if (handle == WISPI_NO_FILE)
        return false;
    wispi_privacy privacy = {0};
    wispi_add_privacy_at(&privacy, result->path);
    wispi_make_private(handle, &privacy);
    if (takes_over)
        count(path, handle, result);
    wispi_os_close(handle);
    if (!takes_over)
        say("a WebAssembly program has a trace of its own: %s", path);
    else if (!wispi_may_replace(found_at(result->path)) || wispi_os_rename(path, result->path))
        snprintf(result->path, sizeof result->path, "%s", path);
    return true;
}

void merge_wasm_traces(const launch_request *request, uint64_t id, launch_result *result)
{
    char *name = copy_text(wispi_file_name(wispi_c_string(result->path)).bytes);
    char *folder = format_text("%.*s", (int)(strlen(result->path) - strlen(name)), result->path);
    const char *dot = strrchr(name, '.');
    size_t stem = dot ? (size_t)(dot - name) : strlen(name);
    bool has_wasm_traces = false;
    DIR *entries = opendir(folder);
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        if (strncmp(entry->d_name, name, stem) != 0 || !strcmp(entry->d_name, name))
            continue;
        char *path = format_text("%s%s", folder, entry->d_name);
        has_wasm_traces |= take_in(path, id, result);
        free(path);
    }
    if (has_wasm_traces && (request->patterns->count || request->max_depth || request->min_ns ||
                            request->watch->triggers.count))
        say("warning: --only, --skip, --depth, --min-time and --trigger do not reach WebAssembly");
    if (entries)
        closedir(entries);
    free(folder);
    free(name);
}
