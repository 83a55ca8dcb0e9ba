/* Says what could not be read. */
#include "base/memory.h"
#include "base/message.h"
#include "load/gaps.h"
#include "load/open.h"

#include <inttypes.h>

static void warn_of_source(const wispi_source *source)
{
    const char *path = file_of(source)->path;
    if (source->header_damaged)
        say("warning: %s: the header is damaged, so the host, the date and some losses are unknown",
            path);
    if (source->size < source->header.written)
        say("warning: %s: the file was cut short: its last %" PRIu64 " of %" PRIu64
            " bytes are missing, with any events in them",
            path, source->header.written - source->size, source->header.written);
    if (source->unreadable_bytes)
        say("warning: %s: %" PRIu64 " damaged bytes were skipped, with any events in them", path,
            source->unreadable_bytes);
}

static void warn_of_chunk(const wispi_trace *trace, const wispi_chunk *chunk)
{
    const char *path = file_of(wispi_source_of(trace, chunk->process))->path;
    uint32_t track = wispi_map_get(&trace->track_numbers, wispi_key(chunk->process, chunk->stream));
    if (!chunk->stream || !track) {
        say("warning: %s: the chunk of %s at byte %" PRIu64 " is damaged", path,
            chunk->is_kernel ? "samples" : "names", chunk->offset);
        return;
    }
    wispi_string thread = wispi_trace_string(trace, wispi_track_at(trace, track - 1)->name);
    say("warning: %s: the chunk at byte %" PRIu64 " is damaged: %" PRIu32
        " events of thread \"%.*s\" are missing, from %.6f ms on",
        path, chunk->offset, chunk->events, (int)thread.size, thread.bytes,
        (double)chunk->time / 1e6);
}

void warn_of_damage(const wispi_trace *trace)
{
    enum { max_listed = 3 };
    wispi_losses losses = wispi_count_losses(trace);
    uint64_t listed = 0;
    EACH (wispi_source, source, trace->sources)
        warn_of_source(source);
    EACH (wispi_chunk, chunk, trace->chunks)
        if (chunk->damaged && listed++ < max_listed)
            warn_of_chunk(trace, chunk);
    if (listed > max_listed)
        say("warning: %" PRIu64 " more chunks are damaged", listed - max_listed);
    warn_of_gaps(trace);
    if (losses.names)
        say("warning: some names are missing, and are shown as \"(name lost)\"");
    if (losses.unknown)
        say("warning: %" PRIu64 " events or chunks of kinds that this wisp does not know were "
            "skipped; a newer one reads them",
            losses.unknown);
}
