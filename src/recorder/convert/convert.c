/* Reads the recording inside the traced program: for a snapshot, or for Chrome JSON at exit. */
#include "chrome/chrome.h"
#include "os/authorship.h"
#include "os/privacy.h"
#include "reader/events/merge.h"
#include "reader/index/pack.h"
#include "recorder/storage/claim.h"
#include "recorder/storage/recording.h"

#include <errno.h>
#include <setjmp.h>

/* Static, since a thread's stack may be small. */
static struct wispi_conversion_state {
    jmp_buf out_of_memory;
    int input, output, error;
    wispi_output *write;
    uint64_t written, zero_ns;
    wispi_trace trace;
    wispi_merge merge;
    wispi_chrome chrome;
    wispi_arrows arrows;
    char temporary[WISPI_MAX_PATH];
} wispi_job;

WISPI_INTERNAL void *wispi_resize(void *bytes, size_t old_size, size_t new_size)
{
    void *moved = NULL;
    if (bytes && new_size && (old_size - 1) / WISPI_PAGE == (new_size - 1) / WISPI_PAGE)
        return bytes;
    if (new_size && !(moved = wispi_os_allocate(new_size)))
        longjmp(wispi_job.out_of_memory, 1);
    if (bytes && moved)
        memcpy(moved, bytes, WISPI_MIN(old_size, new_size));
    if (bytes)
        wispi_os_free(bytes, old_size);
    return moved;
}

WISPI_PRIVATE size_t wispi_read_own_trace(void *unused, uint64_t offset, void *bytes, size_t size)
{
    (void)unused;
    return wispi_os_read_checked(wispi_job.input, offset, bytes, size, &wispi_job.error);
}

WISPI_PRIVATE bool wispi_write_output(void *unused, const char *bytes, size_t size)
{
    (void)unused;
    if (!wispi_job.error)
        wispi_job.error = wispi_os_write(wispi_job.output, wispi_job.written, bytes, size);
    wispi_job.written += size;
    return !wispi_job.error;
}

WISPI_PRIVATE void wispi_find_arrows(void)
{
    const wispi_event *event;
    wispi_merge_begin(&wispi_job.merge, &wispi_job.trace);
    while ((event = wispi_merge_next(&wispi_job.merge)) != NULL)
        wispi_arrows_survey(&wispi_job.arrows, event, true);
    wispi_merge_free(&wispi_job.merge);
    wispi_arrows_plan(&wispi_job.arrows, wispi_all_time(), UINT64_MAX);
}

WISPI_PRIVATE void wispi_write_as_json(void)
{
    const wispi_event *event;
    wispi_finish_trace(&wispi_job.trace);
    wispi_job.zero_ns = WISPI_AT(wispi_source, wispi_job.trace.sources, 0)->zero_ns;
    wispi_chrome_begin(&wispi_job.chrome, &wispi_job.trace, false, wispi_job.write, NULL);
    wispi_arrows_begin(&wispi_job.arrows, &wispi_job.trace, wispi_chrome_event, &wispi_job.chrome);
    if (wispi_has_flows(&wispi_job.trace))
        wispi_find_arrows();
    wispi_merge_begin(&wispi_job.merge, &wispi_job.trace);
    while (!wispi_job.chrome.failed && (event = wispi_merge_next(&wispi_job.merge)))
        wispi_arrows_event(&wispi_job.arrows, event);
    wispi_arrows_end(&wispi_job.arrows);
    wispi_chrome_end(&wispi_job.chrome);
    wispi_merge_free(&wispi_job.merge);
}

/* With WISP_NO_JSON nothing calls the JSON writer, so the compiler drops it and all that it uses.
 */
WISPI_PRIVATE WISPI_NOINLINE void wispi_try_converting(uint64_t size, bool as_json, bool is_live)
{
    static const wispi_live whole = {wispi_os_monotonic_ns, NULL, NULL};
    uint32_t version;
    if (wispi_add_source(&wispi_job.trace, wispi_read_own_trace, NULL, size,
                         is_live ? &whole : NULL, &version))
        wispi_job.error = EIO;
    else if (WISPI_HAS_JSON && as_json)
        wispi_write_as_json();
    else
        wispi_pack(&wispi_job.trace, wispi_job.write, NULL);
}

WISPI_PRIVATE int wispi_read_and_write(uint64_t size, bool as_json, bool is_live)
{
    if (as_json && !WISPI_HAS_JSON)
        return ENOSYS;
    memset(&wispi_job.trace, 0, sizeof wispi_job.trace);
    wispi_job.written = 0;
    wispi_job.error = 0;
    if (setjmp(wispi_job.out_of_memory))
        wispi_job.error = ENOMEM;
    else
        wispi_try_converting(size, as_json, is_live);
    wispi_free_trace(&wispi_job.trace);
    return wispi_job.error;
}

WISPI_INTERNAL int wispi_convert_to(int input, uint64_t size, uint32_t how,
                                    bool (*write)(void *, const char *, size_t), uint64_t *zero_ns)
{
    int error;
    wispi_job.input = input;
    wispi_job.write = write;
    error = wispi_read_and_write(size, how & WISPI_AS_JSON, how & WISPI_WHILE_LIVE);
    *zero_ns = wispi_job.zero_ns;
    return error;
}

/* It is opened twice, for a number that is out of the program's way. */
WISPI_PRIVATE int wispi_open_draft(const char *path)
{
    wispi_privacy privacy = {0, 0, 0, 0};
    int error;
    wispi_add_privacy(&privacy, wispi_job.input);
    wispi_add_privacy_at(&privacy, path);
    error = wispi_create_draft(path, &privacy, wispi_job.temporary, &wispi_job.output);
    if (error)
        return error;
    wispi_os_close(wispi_job.output);
    error = wispi_os_open(wispi_job.temporary, true, &wispi_job.output);
    if (error)
        wispi_os_remove(wispi_job.temporary);
    return error;
}

WISPI_INTERNAL int wispi_convert(wispi_file *file, const char *path, uint32_t how)
{
    int error = wispi_file_handle(file, &wispi_job.input);
    if (!error)
        error = wispi_check_path(path, false);
    if (!error)
        error = wispi_open_draft(path);
    if (error)
        return error;
    wispi_job.write = wispi_write_output;
    error = wispi_read_and_write(WISPI_LOAD(&file->page->header.written), how & WISPI_AS_JSON,
                                 how & WISPI_WHILE_LIVE);
    wispi_os_close(wispi_job.output);
    if (!error) /* That may have taken long. */
        error = wispi_check_path(path, false);
    if (!error && how & WISPI_KEEPING_OLD)
        error = wispi_keep_old(path, false);
    if (!error)
        error = wispi_os_rename(wispi_job.temporary, path);
    if (error)
        wispi_os_remove(wispi_job.temporary);
    return error;
}
