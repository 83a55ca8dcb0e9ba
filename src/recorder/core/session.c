/* The life of the process's current recording: opened, joined after a fork, halted and closed. */
#include "recorder/core/process.h"
#include "recorder/storage/claim.h"

#include <errno.h>

WISPI_INTERNAL void wispi_release_recording(wispi_recording *recording)
{
    if (--recording->users)
        return;
    if (recording->page) {
        wispi_unmap_ring(recording);
        wispi_os_free(recording->page, WISPI_PAGE);
    }
    wispi_os_free(recording, sizeof *recording);
}

WISPI_PRIVATE uint64_t wispi_number_setting(const char *name)
{
    const char *digits = wispi_os_setting(name);
    uint64_t number = 0;
    for (; digits && *digits; digits++)
        number = number * 10 + (uint64_t)(*digits - '0');
    return number;
}

/* Under `wisp record`, or in a library that was loaded here before, the file is already there. */
WISPI_PRIVATE bool wispi_join_file(wispi_recording *recording)
{
    wispi_file *file = &recording->file;
    wispi_builder alias = wispi_build(file->alias, sizeof file->alias);
    if (!recording->from_environment)
        return false;
    if (wispi_os_setting("WISP_ALIAS"))
        wispi_add(&alias, wispi_os_setting("WISP_ALIAS"));
    file->inherited = (int)wispi_number_setting("WISP_HANDLE");
    if (wispi_file_join(file, wispi_number_setting("WISP_JOIN"), wispi_os_process_identity()))
        return false;
    recording->page = file->page;
    recording->clock = file->page->header.clock;
    return true;
}

WISPI_PRIVATE int wispi_create_output(wispi_recording *recording, const wisp_options *options)
{
    wispi_shared_page *page = (wispi_shared_page *)wispi_os_allocate(WISPI_PAGE);
    int error;
    if (!page)
        return ENOMEM;
    wispi_choose_clock(recording, &page->header);
    wispi_page_init(page, recording);
    wispi_page_set_categories(page, options->categories);
    wispi_page_pause(page, options->paused != 0);
    if (wispi_has_sink(recording)) {
        recording->page = page;
        return wispi_sink_begin(recording) ? 0 : EIO;
    }
    if (options->ring)
        wispi_plan_ring(page, options->ring);
    error = wispi_file_create(&recording->file, recording->json_path, page, false);
    wispi_os_free(page, WISPI_PAGE);
    recording->page = error ? NULL : recording->file.page;
    recording->holds_lock = !error;
    return error;
}

WISPI_PRIVATE int wispi_use_file(wispi_recording *recording)
{
    int error;
    wispi_os_mark_in_use(recording->file.handle, true);
    error = wispi_open_ring(recording);
    if (error && recording->holds_lock)
        wispi_os_remove(recording->file.path);
    if (error)
        wispi_file_close(&recording->file);
    return error;
}

WISPI_PRIVATE void wispi_join(wispi_recording *recording)
{
    recording->serial = ++wispi_process.serials;
    recording->process = WISPI_ADD(&recording->page->processes, 1u);
    WISPI_ADD(&recording->page->unfinished, 1u);
    recording->users = 1;
    recording->writers = recording->streams = 0;
    recording->names_sequence = recording->event_ticks = recording->command_check = 0;
    memset(&recording->names, 0, sizeof recording->names);
    /* Stamps from before a fork must not pass: this process has yet to name those sites. */
    wispi_page_set_categories(recording->page, NULL);
    if (wispi_is_ring(recording)) {
        recording->owner = 0;
        wispi_sweep_ring(recording);
        recording->owner = wispi_add_owner(recording, 0);
    }
    recording->pid = wispi_os_process_id();
    wispi_write_process(recording);
    wispi_process.unshared->joined = true;
}

WISPI_INTERNAL int wispi_open_session(const wisp_options *options, bool from_environment)
{
    wispi_recording *recording = (wispi_recording *)wispi_os_allocate(sizeof *recording);
    const char *path = options->path && *options->path ? options->path : "trace.wisp";
    int error = recording ? 0 : ENOMEM;
    if (recording) {
        recording->options = *options;
        recording->from_environment = from_environment;
        recording->users = 1;
        if (wispi_has_sink(recording))
            path = "the program's buffer or write function";
        else
            error = wispi_expand_path(path, recording->file.path, recording->json_path);
        if (!error && !wispi_join_file(recording))
            error = wispi_create_output(recording, options);
        if (!error && !wispi_has_sink(recording))
            error = wispi_use_file(recording);
    }
    if (error) {
        wispi_warn("cannot record to ", path, ": ", wispi_output_error_text(error));
        if (recording)
            wispi_release_recording(recording);
        return error == ENOMEM ? WISP_ERROR_MEMORY : WISP_ERROR_OUTPUT;
    }
    wispi_process.current = recording;
    WISPI_STORE(&wispi_process.has_writer, options->write != NULL);
    wispi_expect_thread_exits();
    if (from_environment)
        wispi_expect_truncation();
    wispi_join(recording);
    WISPI_RELEASE(&wispi_process.awake, 1u);
    return WISP_OK;
}

WISPI_INTERNAL wispi_recording *wispi_session(void)
{
    wispi_recording *recording = wispi_process.current;
    wisp_options own_file;
    if (!recording || wispi_process.unshared->joined)
        return recording;
    if (WISPI_LOAD(&recording->was_truncated) || wispi_is_overwritten(recording))
        return NULL;
    recording->holds_lock = false;
    if (!wispi_has_sink(recording) && !WISPI_LOAD(&recording->page->retired)) {
        wispi_join(recording);
        return recording;
    }
    /* A sink is the parent's alone. A file that has become JSON is gone, so this child of a parent
     * that has exited writes one beside it. */
    wispi_process.current = NULL;
    if (!WISPI_SWAP(&wispi_process.awake, 0u) || wispi_has_sink(recording)) {
        wispi_process.started = false;
        return NULL;
    }
    own_file = recording->options;
    own_file.path = recording->json_path;
    own_file.categories = wispi_process.categories;
    memcpy(strrchr(recording->json_path, '.'), ".%p.json", sizeof ".%p.json");
    wispi_open_session(&own_file, recording->from_environment);
    return wispi_process.current;
}

WISPI_INTERNAL void wispi_halt_session(wispi_recording *recording)
{
    /* Matches no stamp, and is not paused. */
    static const uint32_t halted = (uint32_t)WISPI_STAMP_OFF | WISPI_CONTROL_LIST;
    wispi_stream *stream;
    WISPI_RELEASE(&wispi_process.awake, 0u);
    wispi_process.halts++;
    for (stream = wispi_process.unshared->streams; stream; stream = stream->next) {
        if (stream->recording != recording)
            continue;
        (void)WISPI_SWAP(&stream->stopped, 1u);
        (void)WISPI_SWAP(&stream->writer.limit, 0u);
        WISPI_STORE(&stream->writer.control, &halted);
    }
}

/* Other threads may be in mid-event. What they have published is taken, and the rest is too late.
 */
WISPI_PRIVATE void wispi_collect_slots(wispi_recording *recording)
{
    wispi_stream *root, *stream;
    for (root = wispi_process.unshared->streams; root; root = root->next)
        for (stream = root; stream && root->recording == recording; stream = stream->nested)
            wispi_slot_flush(recording, &stream->slot);
}

WISPI_PRIVATE int wispi_close_file(wispi_recording *recording, bool is_last)
{
    bool wants_json = recording->json_path[0] && (is_last || recording->holds_lock);
    uint32_t attempts = 0;
    int handle, error = 0;
    while (WISPI_ADD(&recording->writers, 0u) && wispi_os_await_holder(attempts++))
        continue;
    if (wants_json)
        error = wispi_convert(&recording->file, recording->json_path,
                              is_last ? WISPI_AS_JSON : WISPI_AS_JSON | WISPI_WHILE_LIVE);
    if (error)
        wispi_warn("cannot write ", recording->json_path,
                   ", so the .wisp file stays: ", wispi_output_error_text(error));
    if (wants_json && !error && !WISPI_LOAD(&recording->page->unfinished) &&
        wispi_os_is_at(recording->file.handle, recording->file.path)) {
        WISPI_STORE(&recording->page->retired, 1u);
        wispi_os_remove(recording->file.path);
    }
    if (recording->holds_lock && !wispi_file_handle(&recording->file, &handle))
        wispi_os_unlock(handle);
    if (is_last && !wispi_file_handle(&recording->file, &handle))
        wispi_os_mark_in_use(handle, false); /* Other threads' slots would keep the mark. */
    wispi_file_close(&recording->file);
    return error ? WISP_ERROR_OUTPUT : WISP_OK;
}

/* A step such as `make clean` may have deleted the file. It is written again by whoever made it. */
WISPI_PRIVATE void wispi_restore_file(wispi_recording *recording)
{
    int handle;
    if (recording->holds_lock && !recording->json_path[0] &&
        !wispi_file_handle(&recording->file, &handle) && wispi_os_is_deleted(handle) &&
        wispi_os_path_kind(recording->file.path) == WISPI_PATH_FREE)
        wispi_convert(&recording->file, recording->file.path, WISPI_WHILE_LIVE);
}

WISPI_INTERNAL int wispi_end_session(wispi_recording *recording, uint32_t why, bool close)
{
    int result = WISP_OK;
    bool is_last = false;
    wispi_refresh_system_names(recording);
    wispi_write_process(recording);
    wispi_finish_thread(recording, why);
    if (wispi_has_sink(recording))
        wispi_collect_slots(recording);
    wispi_write_process_end(recording, why);
    if (close || why == WISPI_PROCESS_EXITED) {
        is_last = !WISPI_ADD(&recording->page->unfinished, UINT32_MAX);
        wispi_restore_file(recording);
    }
    if (!close)
        return result;

    if (wispi_has_sink(recording))
        wispi_sink_finish(recording);
    (void)WISPI_SWAP(&recording->closed, 1u);
    if (!wispi_has_sink(recording))
        result = wispi_close_file(recording, is_last);
    wispi_process.buffer_used = recording->buffer_used;
    wispi_process.current = NULL;
    wispi_slot_unmap(&recording->names);
    wispi_drop_spares();
    wispi_release_recording(recording);
    return result;
}
