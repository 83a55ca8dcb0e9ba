#include "reader/index/pack.h"

WISPI_INTERNAL wispi_file_header wispi_header_of_copy(const wispi_trace *trace, bool is_partial)
{
    const wispi_source *source = WISPI_AT(wispi_source, trace->sources, 0);
    wispi_file_header header = source->header;
    memcpy(header.magic, WISPI_FILE_MAGIC, sizeof header.magic);
    header.version = WISPI_FORMAT_VERSION;
    header.written = header.size = sizeof header;
    header.flags |= source->is_live || is_partial ? (uint32_t)WISPI_FILE_SNAPSHOT : 0;
    header.check = wispi_file_check(&header);
    return header;
}

WISPI_INTERNAL wispi_chunk_header *wispi_copy_of_chunk(const wispi_trace *trace, wispi_chunk *chunk,
                                                       wispi_array *buffer)
{
    wispi_chunk_header *header;
    wispi_bytes events;
    if (!wispi_load_chunk(trace, chunk, buffer, &events))
        return NULL;
    header = (wispi_chunk_header *)buffer->items;
    header->flags &= (uint16_t)~WISPI_CHUNK_PACKED;
    header->events_before = chunk->events_before;
    header->cursor = (uint64_t)chunk->events << 32 | chunk->size;
    header->folded_at = 0;
    return header;
}

WISPI_INTERNAL void wispi_seal_copy(wispi_chunk_header *header)
{
    header->check = wispi_chunk_check(header);
    wispi_seal(header, header + 1);
}

WISPI_INTERNAL bool wispi_pack(const wispi_trace *trace, wispi_output *write, void *context)
{
    wispi_file_header header = wispi_header_of_copy(trace, false);
    wispi_array buffer = {NULL, 0, 0};
    size_t i;
    bool ok;
    for (i = 0; i < trace->chunks.count; i++)
        header.written += wispi_chunk_at(trace, i)->size;
    ok = write(context, (const char *)&header, sizeof header);
    for (i = 0; ok && i < trace->chunks.count; i++) {
        wispi_chunk *chunk = wispi_chunk_at(trace, i);
        wispi_chunk_header *copy = wispi_copy_of_chunk(trace, chunk, &buffer);
        if (copy)
            wispi_seal_copy(copy);
        else /* The file's size has been given. */
            memset(buffer.items, 0, chunk->size);
        ok = write(context, (const char *)buffer.items, chunk->size);
    }
    wispi_array_free(&buffer);
    return ok;
}
