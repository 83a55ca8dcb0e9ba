/* wisp_snapshot: a copy of the recording so far, while the other threads go on. */
#include "recorder/core/process.h"
#include "recorder/storage/claim.h"

#include <errno.h>

/* The readers' lock guards these. */
static char wispi_snapshot_path[WISPI_MAX_PATH], wispi_snapshot_json[WISPI_MAX_PATH];

WISPI_PRIVATE int wispi_write_snapshot(wispi_recording *recording, const char *pattern)
{
    int handle, error = wispi_expand_path(pattern, wispi_snapshot_path, wispi_snapshot_json);
    const char *path = wispi_snapshot_json[0] ? wispi_snapshot_json : wispi_snapshot_path;
    uint32_t how = wispi_snapshot_json[0] ? (uint32_t)WISPI_AS_JSON : 0;
    if (!error)
        error = wispi_file_handle(&recording->file, &handle);
    if (!error && wispi_os_is_at(handle, path))
        error = EBUSY;
    if (!error)
        error = wispi_convert(&recording->file, path, how | WISPI_WHILE_LIVE | WISPI_KEEPING_OLD);
    if (error)
        wispi_warn("cannot write a snapshot to ", pattern, ": ", wispi_output_error_text(error));
    return !error ? WISP_OK : error == ENOMEM ? WISP_ERROR_MEMORY : WISP_ERROR_OUTPUT;
}

WISPI_INTERNAL int wispi_host_snapshot(const char *path)
{
    wispi_recording *recording;
    wispi_guard guard;
    uint32_t attempts = 0;
    int result;
    if (!wispi_begin_locked(&guard))
        return WISP_ERROR_MEMORY;
    recording = wispi_session();
    if (!recording || wispi_has_sink(recording)) {
        wispi_end_locked(&guard);
        return recording ? WISP_ERROR_INVALID : WISP_ERROR_STOPPED;
    }
    WISPI_ADD(&recording->writers, 1u); /* Keeps the recording open. */
    wispi_unlock();

    while (WISPI_SWAP(&wispi_process.unshared->reading, 1u) && wispi_os_await_holder(attempts++))
        continue;
    result = wispi_write_snapshot(recording, path && *path ? path : "snapshot.wisp");
    WISPI_RELEASE(&wispi_process.unshared->reading, 0u);
    WISPI_ADD(&recording->writers, UINT32_MAX);
    wispi_lower_guard(&guard);
    return result;
}
