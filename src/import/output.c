#include "import/output.h"

#include <inttypes.h>
#include <stdio.h>

enum { PENDING_SIZE = 1 << 18, TEXT_OF_EVENT = 3 * WISP_MAX_TEXT };

static void write_pending(trace_output *out)
{
    write_scratch(out->file, out->file->size, out->pending.items, out->pending.count);
    out->pending.count = 0;
}

static void seal_chunk(trace_output *out, output_stream *stream)
{
    if (!stream->bytes.count)
        return;
    bool is_kernel = stream->number == WISPI_KERNEL_STREAM;
    wispi_chunk_header *header = stream->bytes.items;
    *header = (wispi_chunk_header){
        .magic = WISPI_CHUNK_MAGIC,
        .kind = is_kernel        ? WISPI_CHUNK_KERNEL
                : stream->number ? WISPI_CHUNK_THREAD
                                 : WISPI_CHUNK_NAMES,
        .process = stream->process,
        .stream = stream->number,
        .sequence = stream->sequence++,
        .events_before = stream->events_before,
        .start = {is_kernel ? 0 : (uint64_t)stream->start, (uint64_t)stream->start},
        .serial = ++out->serial,
        .cursor = (uint64_t)stream->events << 32 | stream->bytes.count,
        .holds = stream->holds};
    header->check = wispi_chunk_check(header);
    wispi_seal(header, header + 1);
    append_bytes(&out->pending, bytes_in(&stream->bytes, 0, stream->bytes.count));
    if (out->pending.count >= PENDING_SIZE)
        write_pending(out);
    stream->events_before += stream->events;
    stream->bytes.count = stream->events = stream->holds = 0;
}

void start_chunk(trace_output *out, output_stream *stream, int64_t time)
{
    seal_chunk(out, stream);
    wispi_extend(&stream->bytes, 1, sizeof(wispi_chunk_header));
    stream->start = stream->time = time;
}

void close_output_stream(trace_output *out, output_stream *stream)
{
    seal_chunk(out, stream);
    wispi_array_free(&stream->bytes);
}

void put_long(output_stream *stream, uint32_t kind, uint64_t delta, uint32_t site,
              const wispi_value *values, uint32_t count)
{
    unsigned char *at = room_in(&stream->bytes, wispi_event_bound(values, count, TEXT_OF_EVENT));
    stream->bytes.count += wispi_encode(at, kind, delta, site, values, count, TEXT_OF_EVENT);
}

void put_name(trace_output *out, output_stream *names, uint32_t kind, uint32_t site,
              const wispi_value *values, uint32_t count)
{
    if (needs_chunk(names))
        start_chunk(out, names, names->time);
    put_long(names, kind, 0, site, values, count);
}

void put_info(trace_output *out, output_stream *names, const char *key, wispi_string text)
{
    const uint32_t site = INT32_MAX;
    wispi_value of_site[] = {wispi_uint(WISPI_SITE_PROBE), wispi_uint(0),
                             wispi_text(key, strlen(key))};
    wispi_value label[] = {wispi_text(NULL, 0), wispi_text(text.bytes, text.size)};
    put_name(out, names, WISPI_SITE, site, of_site, WISPI_COUNT(of_site));
    put_name(out, names, WISPI_INFO, site, label, WISPI_COUNT(label));
}

void put_skipped(trace_output *out, output_stream *names, const uint64_t *skipped)
{
    char key[128], count[24];
    for (skipped_kind kind = 0; kind < SKIPPED_KINDS; kind++) {
        snprintf(key, sizeof key, "skipped: %s", skipped_name(kind));
        snprintf(count, sizeof count, "%" PRIu64, skipped[kind]);
        if (skipped[kind])
            put_info(out, names, key, wispi_c_string(count));
    }
}

trace_output begin_output(scratch_file *file)
{
    trace_output out = {.file = file, .base = file->size};
    wispi_extend(&out.pending, 1, sizeof(wispi_file_header));
    return out;
}

void finish_output(trace_output *out, int64_t start, uint64_t wall_ns, uint64_t lost)
{
    write_pending(out);
    wispi_file_header header = {.version = WISPI_FORMAT_VERSION,
                                .size = sizeof header,
                                .clock = WISPI_CLOCK_IMPORTED,
                                .ticks_per_second = 1000000000,
                                .start = {(uint64_t)start, (uint64_t)start},
                                .wall_ns = wall_ns,
                                .written = out->file->size - out->base,
                                .lost = lost,
                                .chunks = out->serial};
    memcpy(header.magic, WISPI_FILE_MAGIC, sizeof header.magic);
    memcpy(header.host, out->host, sizeof header.host);
    header.check = wispi_file_check(&header);
    write_scratch(out->file, out->base, &header, sizeof header);
    wispi_array_free(&out->pending);
}
