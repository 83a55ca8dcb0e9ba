#include "capture/epilogue.h"

#include "base/memory.h"
#include "record/ring.h"

#include <errno.h>

enum { FULL_CHUNK = 128 * 1024, TEXT_LIMIT = 3 * WISP_MAX_TEXT };

static void flush(epilogue *writer)
{
    wispi_chunk_header *header = writer->chunk.items;
    uint64_t offset;
    if (!writer->chunk.count)
        return;
    *header = (wispi_chunk_header){.magic = WISPI_CHUNK_MAGIC,
                                   .kind = WISPI_CHUNK_NAMES,
                                   .sequence = writer->sequence,
                                   .start = writer->recording ? wispi_read_pair(writer->recording)
                                                              : writer->pair,
                                   .cursor = writer->chunk.count};
    header->check = wispi_chunk_check(header);
    wispi_seal(header, header + 1);
    if (writer->file) /* Its errors stay with it. */
        fwrite(header, 1, writer->chunk.count, writer->file);
    int error = writer->file ? 0
                             : wispi_file_append(&writer->recording->file, header,
                                                 (uint32_t)writer->chunk.count,
                                                 WISPI_CHUNK_ALIGNMENT, &offset);
    writer->sequence += !error;
    writer->error = writer->error ? writer->error : error;
    wispi_array_free(&writer->chunk);
    writer->chunk = (wispi_array){0};
}

/* A ring keeps its size, so this takes the place of old events. */
static void add_to_ring(epilogue *writer, uint32_t kind, uint32_t site, const wispi_value *values,
                        uint32_t count)
{
    wispi_recording *recording = writer->recording;
    if (!recording->owner) {
        wispi_sweep_ring(recording);
        recording->owner = wispi_add_owner(recording, 0);
    }
    if (!writer->error && !wispi_write_name(recording, kind, site, values, count))
        writer->error = EFBIG;
}

static void add(epilogue *writer, uint32_t kind, uint32_t site, const wispi_value *values,
                uint32_t count)
{
    wispi_array *chunk = &writer->chunk;
    if (writer->recording && wispi_is_ring(writer->recording)) {
        add_to_ring(writer, kind, site, values, count);
        return;
    }
    if (chunk->count > FULL_CHUNK)
        flush(writer);
    chunk->count = WISPI_MAX(chunk->count, sizeof(wispi_chunk_header));
    wispi_reserve(chunk, chunk->count + wispi_event_bound(values, count, TEXT_LIMIT));
    chunk->count += wispi_encode((unsigned char *)chunk->items + chunk->count, kind, 0, site,
                                 values, count, TEXT_LIMIT);
}

void store_result(epilogue *writer, uint64_t pid, uint32_t status, int signal)
{
    wispi_pair now = wispi_read_pair(writer->recording);
    wispi_value values[] = {wispi_uint(now.tick), wispi_uint(now.ns), wispi_uint(pid),
                            wispi_int(status), wispi_int(signal)};
    add(writer, WISPI_RESULT, 0, values, WISPI_COUNT(values));
    flush(writer);
}

static wispi_value text_of(const wispi_trace *trace, uint32_t string)
{
    wispi_string text = wispi_trace_string(trace, string);
    return wispi_text(text.bytes, text.size);
}

void store_symbols(epilogue *writer, const wispi_trace *trace, const wispi_array *sites)
{
    uint32_t module = 0, id = 0;
    EACH (uint32_t, number, *sites) {
        const wispi_site_info *site = wispi_site_at(trace, *number);
        if (site->module != module) {
            const wispi_site_info *info = wispi_site_at(trace, module = site->module);
            wispi_value values[] = {wispi_uint(info->flags), wispi_uint(0),
                                    text_of(trace, info->name), text_of(trace, info->file)};
            add(writer, WISPI_SITE, ++id, values, WISPI_COUNT(values));
        }
        wispi_value values[] = {wispi_uint(site->address), wispi_uint(site->line),
                                text_of(trace, site->name), text_of(trace, site->file)};
        add(writer, WISPI_SYMBOL, id, values, WISPI_COUNT(values));
    }
    flush(writer);
}
