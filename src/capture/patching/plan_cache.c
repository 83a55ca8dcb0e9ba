#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "base/system.h"
#include "capture/patching/plan_cache.h"
#include "format/codec.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CACHE_SIZE = 256 << 20 };

/* The lists of functions that were left follow it, and then the plan. */
typedef struct cached_plan {
    uint64_t check; /* Of all that follows it. */
    uint64_t patched, detoured, missed, left[LEAVING_REASONS];
} cached_plan;

/* A plan is code that programs will run, so nobody else may be able to write there. */
static int open_cache(void)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *top =
        cache && *cache == '/' ? copy_text(cache) : format_text("%s/.cache", home ? home : "");
    int folder = AT_FDCWD;
    struct stat status;
    const char *steps[] = {top, "wisp", "plans"};
    for (size_t i = 0; i < WISPI_COUNT(steps) && folder != -1; i++) {
        int outer = folder;
        if (i || home || cache)
            mkdirat(outer, steps[i], S_IRWXU);
        folder = openat(outer, steps[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (i)
            close(outer);
        if (folder >= 0 && (fstat(folder, &status) || status.st_uid != geteuid() ||
                            (i && status.st_mode & (S_IWGRP | S_IWOTH)))) {
            close(folder);
            folder = -1;
        }
    }
    free(top);
    return folder;
}

static void add_identity(char **name, const struct stat *file)
{
    char *longer =
        format_text("%s%jx.%jx.%jx.%lx_", *name, (uintmax_t)file->st_dev, (uintmax_t)file->st_ino,
                    (uintmax_t)file->st_ctim.tv_sec, file->st_ctim.tv_nsec);
    free(*name);
    *name = longer;
}

static bool read_plan(int folder, const char *name, module_plan *plan)
{
    int handle = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (handle < 0)
        return false;
    size_t size =
        fstat(handle, &status) || status.st_size > CACHE_SIZE ? 0 : (size_t)status.st_size;
    cached_plan *kept = allocate(1, size + 1);
    bool is_whole = size > sizeof *kept && read_at(handle, 0, kept, size) == (int64_t)size &&
                    kept->check == wispi_checksum(&kept->patched, size - sizeof kept->check);
    close(handle);
    if (is_whole) {
        const uint64_t *at = (const uint64_t *)(kept + 1);
        plan->patched = kept->patched;
        plan->detoured = kept->detoured;
        plan->missed = kept->missed;
        for (size_t i = 0; i < LEAVING_REASONS; at += kept->left[i++])
            append_items(plan->left + i, sizeof *at, at, kept->left[i]);
        append_items(&plan->bytes, 1, at, size - (size_t)((const char *)at - (char *)kept));
    }
    free(kept);
    return is_whole;
}

/* Once it is full, the cache starts afresh. */
static void make_room(int folder)
{
    DIR *listing = fdopendir(dup(folder));
    int64_t size = 0;
    struct stat status;
    for (int pass = 0; listing && pass < 1 + (size > CACHE_SIZE); pass++) {
        rewinddir(listing);
        for (const struct dirent *entry; (entry = readdir(listing));)
            if (pass)
                unlinkat(folder, entry->d_name, 0);
            else if (!fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW))
                size += status.st_blocks * 512;
    }
    if (listing)
        closedir(listing);
}

/* A file that is half written fails its check. */
static void keep_plan(int folder, const char *name, const module_plan *plan)
{
    wispi_array bytes = {0};
    cached_plan head = {
        .patched = plan->patched, .detoured = plan->detoured, .missed = plan->missed};
    for (size_t i = 0; i < LEAVING_REASONS; i++)
        head.left[i] = plan->left[i].count;
    append_items(&bytes, 1, &head, sizeof head);
    for (size_t i = 0; i < LEAVING_REASONS; i++)
        append_items(&bytes, 1, plan->left[i].items, plan->left[i].count * sizeof(uint64_t));
    append_items(&bytes, 1, plan->bytes.items, plan->bytes.count);
    cached_plan *kept = bytes.items;
    kept->check = wispi_checksum(&kept->patched, bytes.count - sizeof kept->check);
    make_room(folder);
    int handle = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW,
                        S_IRUSR | S_IWUSR);
    if (handle >= 0) {
        write_at(handle, 0, bytes.items, bytes.count);
        close(handle);
    }
    wispi_array_free(&bytes);
}

/* A plan belongs to one file as it is now, and to this very build of the planner. */
module_plan recall_or_plan(int handle, function_choice choice)
{
    struct stat module, tool;
    int folder = fstat(handle, &module) || stat("/proc/self/exe", &tool) ? -1 : open_cache();
    if (folder < 0)
        return plan_module(handle, choice);
    module_plan plan = {0};
    char *name = format_text("%d%d%d_", choice.wants_detours, choice.is_library, choice.wants_none);
    add_identity(&name, &module);
    add_identity(&name, &tool);
    if (read_plan(folder, name, &plan))
        close(handle);
    else if (!(plan = plan_module(handle, choice)).refusal &&
             (plan.bytes.count || !choice.wants_none))
        keep_plan(folder, name, &plan);
    free(name);
    close(folder);
    return plan;
}

#endif
