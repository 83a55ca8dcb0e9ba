/* Turns the recording into Chrome JSON inside the traced program, for those without the tool. */
#include "chrome/chrome.h"
#include "decode/merge.h"
#include "record/recording.h"

#include <errno.h>
#include <setjmp.h>

/* The process lock lets one conversion run at a time. Static, since a thread's stack may be small.
 */
static struct wispi_conversion_state {
    jmp_buf out_of_memory;
    int input, output, error;
    uint64_t written;
    wispi_trace trace;
    wispi_merge merge;
    wispi_chrome chrome;
    char temporary[WISPI_MAX_PATH];
} wispi_json;

WISPI_INTERNAL void *wispi_resize(void *bytes, size_t old_size, size_t new_size)
{
    void *moved = NULL;
    if (bytes && new_size && (old_size - 1) / WISPI_PAGE == (new_size - 1) / WISPI_PAGE)
        return bytes;
    if (new_size && !(moved = wispi_os_allocate(new_size)))
        longjmp(wispi_json.out_of_memory, 1);
    if (bytes && moved)
        memcpy(moved, bytes, WISPI_MIN(old_size, new_size));
    if (bytes)
        wispi_os_free(bytes, old_size);
    return moved;
}

WISPI_PRIVATE size_t wispi_read_own_trace(void *unused, uint64_t offset, void *bytes, size_t size)
{
    (void)unused;
    return wispi_os_read(wispi_json.input, offset, bytes, size);
}

WISPI_PRIVATE bool wispi_write_json(void *unused, const char *bytes, size_t size)
{
    (void)unused;
    wispi_json.error = wispi_os_write(wispi_json.output, wispi_json.written, bytes, size);
    wispi_json.written += size;
    return !wispi_json.error;
}

WISPI_PRIVATE int wispi_write_events_as_json(uint64_t size)
{
    const wispi_event *event;
    uint32_t version;
    memset(&wispi_json.trace, 0, sizeof wispi_json.trace);
    wispi_json.written = 0;
    if (setjmp(wispi_json.out_of_memory))
        return ENOMEM;
    if (wispi_add_source(&wispi_json.trace, wispi_read_own_trace, NULL, size, &version))
        return EIO;
    wispi_finish_trace(&wispi_json.trace);
    wispi_merge_begin(&wispi_json.merge, &wispi_json.trace);
    wispi_chrome_begin(&wispi_json.chrome, &wispi_json.trace, wispi_write_json, NULL);
    while (!wispi_json.chrome.failed && (event = wispi_merge_next(&wispi_json.merge)))
        wispi_chrome_event(&wispi_json.chrome, event);
    wispi_chrome_end(&wispi_json.chrome);
    wispi_merge_free(&wispi_json.merge);
    wispi_free_trace(&wispi_json.trace);
    return wispi_json.error;
}

WISPI_INTERNAL bool wispi_convert_to_json(wispi_file *file, const char *json_path)
{
    wispi_builder temporary = wispi_build(wispi_json.temporary, sizeof wispi_json.temporary);
    int error = wispi_file_handle(file, &wispi_json.input);
    wispi_add(&temporary, json_path);
    wispi_add(&temporary, ".part");
    wispi_add_number(&temporary, wispi_os_process_id());
    wispi_os_remove(temporary.bytes);
    if (!error)
        error = wispi_os_open(temporary.bytes, true, &wispi_json.output);
    if (!error) {
        error = wispi_write_events_as_json(WISPI_LOAD(&file->page->header.written));
        wispi_os_close(wispi_json.output);
    }
    if (!error)
        error = wispi_os_rename(temporary.bytes, json_path);
    if (error) {
        wispi_os_remove(temporary.bytes);
        wispi_warn("cannot write ", json_path,
                   ", so the .wisp file stays: ", wispi_os_error_text(error));
    }
    return !error;
}
