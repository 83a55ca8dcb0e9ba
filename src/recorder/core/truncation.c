/* Ends the process's recording when its file is truncated or overwritten, and lets the program go
 * on. It takes no lock, since it may run in a signal handler: a stream's memory is never freed. */
#include "recorder/core/process.h"

WISPI_PRIVATE void wispi_stop_for_good(wispi_recording *recording)
{
    const wispi_stream *stream = wispi_me.stream;
    for (; stream && !recording->file.page->header.id; stream = stream->nested)
        if (stream->slot.bytes && stream->recording == recording)
            (void)wispi_os_blank(stream->slot.bytes, stream->slot.size);
    if (!WISPI_SWAP(&wispi_process.awake, 0u))
        return;
    wispi_halt_session(recording);
    wispi_warn("recording has stopped, because the trace was truncated: ", recording->file.path,
               NULL, NULL);
}

WISPI_PRIVATE uint64_t wispi_give_up_file(void *recording, uintptr_t first, uintptr_t second)
{
    (void)first, (void)second;
    wispi_let_go_of_file((wispi_recording *)recording);
    wispi_stop_for_good((wispi_recording *)recording);
    return 0;
}

WISPI_INTERNAL WISPI_NOINLINE void wispi_notice_overwriting(wispi_recording *recording)
{
    wispi_run_aside(wispi_give_up_file, recording, 0, 0);
}

#ifdef WISPI_POSIX

/* Behind a guard, a slot may be another thread's or nobody's yet. */
WISPI_PRIVATE bool wispi_judge_fault(uintptr_t address)
{
    wispi_recording *recording = wispi_process.current;
    const wispi_stream *stream = wispi_me.stream;
    while (stream && address - (uintptr_t)stream->slot.bytes >= stream->slot.size)
        stream = stream->nested;
    if (!recording || !recording->file.page ||
        !(stream || wispi_me.guarded || wispi_maps_for_all(recording, address)) ||
        !wispi_survive_fault(recording, address))
        return false;
    wispi_stop_for_good(recording);
    return true;
}

WISPI_INTERNAL void wispi_expect_truncation(void)
{
    wispi_os_catch_faults(wispi_judge_fault);
}

#endif
