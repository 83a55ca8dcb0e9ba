/* Truncating the trace takes the file from under its mapped parts. The recording ends there, and
 * the program goes on. */
#include "recorder/core/process.h"

#ifdef WISPI_POSIX

WISPI_INTERNAL bool wispi_maps_for_all(const wispi_recording *recording, uintptr_t address)
{
    return address - (uintptr_t)recording->file.page < WISPI_PAGE ||
           address - (uintptr_t)recording->segments <
               (uintptr_t)recording->segment_count * recording->segment_size;
}

WISPI_INTERNAL bool wispi_survive_truncation(wispi_recording *recording, uintptr_t address)
{
    int handle;
    if (!wispi_os_blank_page(address))
        return false;
    if (WISPI_SWAP(&recording->was_truncated, 1u))
        return true;
    (void)WISPI_SWAP(&recording->closed, 1u);
    if (!wispi_file_handle(&recording->file, &handle)) /* Then its first page is still there. */
        wispi_note_gap(recording->file.page, WISPI_GAP_TRUNCATED);
    return true;
}

/* Behind a guard, a slot may be another thread's or nobody's yet. */
WISPI_PRIVATE bool wispi_judge_fault(uintptr_t address)
{
    wispi_recording *recording = wispi_process.current;
    const wispi_stream *stream = wispi_me.stream;
    while (stream && address - (uintptr_t)stream->slot.bytes >= stream->slot.size)
        stream = stream->nested;
    if (!recording || !(stream || wispi_me.guarded || wispi_maps_for_all(recording, address)) ||
        !wispi_survive_truncation(recording, address))
        return false;
    if (WISPI_SWAP(&wispi_process.awake, 0u))
        wispi_warn("recording has stopped, because the trace was truncated: ", recording->file.path,
                   NULL, NULL);
    return true;
}

WISPI_INTERNAL void wispi_expect_truncation(void)
{
    wispi_os_catch_faults(wispi_judge_fault);
}

#endif
