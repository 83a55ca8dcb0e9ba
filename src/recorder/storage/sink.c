/* Recording without a file: sealed chunks go to the program's buffer or write function. */
#include "recorder/storage/recording.h"

/* A buffer takes whole chunks only, so they must be small beside it. */
WISPI_INTERNAL uint32_t wispi_sink_slot_size(const wispi_recording *recording)
{
    size_t share = recording->options.buffer ? recording->options.buffer_size / 8 : SIZE_MAX;
    return (uint32_t)WISPI_MAX(WISPI_MIN(share, (size_t)32768), (size_t)2048) & ~63u;
}

WISPI_PRIVATE bool wispi_sink_write(wispi_recording *recording, const void *bytes, size_t size)
{
    const wisp_options *options = &recording->options;
    if (!options->buffer)
        return !options->write(options->context, bytes, size);
    memcpy((char *)options->buffer + recording->buffer_used, bytes, size);
    recording->buffer_used += size;
    return true;
}

WISPI_INTERNAL bool wispi_sink_begin(wispi_recording *recording)
{
    return wispi_sink_write(recording, &recording->page->header, sizeof recording->page->header);
}

WISPI_INTERNAL bool wispi_sink_deliver(wispi_recording *recording, const wispi_chunk_header *live)
{
    const wisp_options *options = &recording->options;
    wispi_chunk_header header;
    uint32_t size;
    if (WISPI_LOAD(&recording->closed))
        return false;
    memset(&header, 0, sizeof header);
    header.cursor = WISPI_ACQUIRE(&live->cursor);
    header.holds = WISPI_LOAD(&live->holds);
    memcpy(&header, live, offsetof(wispi_chunk_header, cursor));
    size = wispi_used(header.cursor);

    /* Names go first, and a full buffer takes nothing more, so what arrives is always named. */
    if (header.kind != WISPI_CHUNK_NAMES && !wispi_slot_flush(recording, &recording->names) &&
        options->buffer)
        recording->sink_failed = true;
    if (options->buffer && size > options->buffer_size - recording->buffer_used)
        recording->sink_failed = true;
    if (recording->sink_failed) {
        WISPI_ADD(&recording->page->header.lost, (uint64_t)wispi_events(header.cursor));
        wispi_warn_of_loss("the buffer is full");
        return false;
    }
    wispi_seal(&header, live + 1);
    if (wispi_sink_write(recording, &header, sizeof header) &&
        wispi_sink_write(recording, live + 1, size - sizeof header))
        return true;
    wispi_warn_of_loss("the write function failed");
    return false;
}

/* A write function has long since had the header, so it gets the count with the process's end. */
WISPI_INTERNAL void wispi_sink_finish(wispi_recording *recording)
{
    char *buffer = (char *)recording->options.buffer;
    uint64_t counts[2];
    wispi_slot_flush(recording, &recording->names);
    counts[0] = recording->buffer_used;
    counts[1] = WISPI_LOAD(&recording->page->header.lost);
    if (buffer)
        memcpy(buffer + offsetof(wispi_file_header, written), counts, sizeof counts);
}
