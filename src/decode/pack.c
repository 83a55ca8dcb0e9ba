#include "decode/pack.h"

/* A damaged chunk leaves zeros, since the file's size has been given. */
WISPI_PRIVATE void wispi_load_sealed(const wispi_trace *trace, wispi_chunk *chunk,
                                     wispi_array *buffer)
{
    wispi_chunk_header *header;
    wispi_bytes events;
    if (!wispi_load_chunk(trace, chunk, buffer, &events)) {
        memset(buffer->items, 0, chunk->size);
        return;
    }
    header = (wispi_chunk_header *)buffer->items;
    header->events_before = chunk->events_before;
    header->check = wispi_chunk_check(header);
    header->cursor = (uint64_t)chunk->events << 32 | chunk->size;
    header->folded_at = 0;
    wispi_seal(header, events.at);
}

WISPI_INTERNAL bool wispi_pack(const wispi_trace *trace, wispi_output *write,
                               bool (*keeps)(void *context, const wispi_chunk *chunk),
                               void *context)
{
    const wispi_source *source = WISPI_AT(wispi_source, trace->sources, 0);
    wispi_file_header header = source->header;
    wispi_array buffer = {NULL, 0, 0};
    size_t i;
    bool ok;
    memcpy(header.magic, WISPI_FILE_MAGIC, sizeof header.magic);
    header.version = WISPI_FORMAT_VERSION;
    header.written = header.size = sizeof header;
    header.flags |= source->is_live || keeps ? (uint32_t)WISPI_FILE_SNAPSHOT : 0;
    header.check = wispi_file_check(&header);
    for (i = 0; i < trace->chunks.count; i++) {
        const wispi_chunk *chunk = wispi_chunk_at(trace, i);
        header.written += !keeps || !chunk->stream || keeps(context, chunk) ? chunk->size : 0;
    }
    ok = write(context, (const char *)&header, sizeof header);
    for (i = 0; ok && i < trace->chunks.count; i++) {
        wispi_chunk *chunk = wispi_chunk_at(trace, i);
        if (keeps && chunk->stream && !keeps(context, chunk))
            continue;
        wispi_load_sealed(trace, chunk, &buffer);
        ok = write(context, (const char *)buffer.items, chunk->size);
    }
    wispi_array_free(&buffer);
    return ok;
}
