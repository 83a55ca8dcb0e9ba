#include "writer/snapshot.h"

#include "base/memory.h"
#include "files/whole_file.h"
#include "load/columns.h"
#include "load/shrinking.h"
#include "reader/index/pack.h"
#include "writer/cutting.h"
#include "writer/metadata.h"

typedef struct copying {
    FILE *file; /* Its errors stay with it. */
    bool compresses;
    uint64_t size;
    wispi_array packed;
} copying;

static void put_chunk(void *context, wispi_chunk_header *header)
{
    copying *copy = context;
    uint32_t size = wispi_used(header->cursor);
    if (copy->compresses) {
        copy->packed.count = 0;
        append_items(&copy->packed, 1, header, sizeof *header);
        pack_events((wispi_bytes){(unsigned char *)(header + 1), (unsigned char *)header + size},
                    &copy->packed);
    }
    if (copy->compresses && copy->packed.count < size) {
        header = copy->packed.items;
        header->flags |= WISPI_CHUNK_PACKED;
        header->folded_at = size;
        header->cursor -= size - copy->packed.count;
    }
    wispi_seal_copy(header);
    copy->size += fwrite(header, 1, wispi_used(header->cursor), copy->file);
}

/* Returns the sequence number that follows those of the names that `wisp record` added. */
static uint64_t next_own_sequence(const wispi_trace *trace)
{
    uint64_t sequence = 0;
    EACH (wispi_chunk, chunk, trace->chunks)
        if (!chunk->stream && wispi_process_at(trace, chunk->process)->is_tool)
            sequence = chunk->sequence + 1;
    return sequence;
}

static void store_source(metadata_writer *writer, const wispi_trace *trace,
                         const source_text *source)
{
    wispi_string path = wispi_trace_string(trace, source->path);
    wispi_value site[] = {wispi_uint(0), wispi_uint(0), wispi_text("", 0),
                          wispi_text(path.bytes, path.size)};
    size_t at = 0;
    store_name(writer, WISPI_SITE, 1, site, WISPI_COUNT(site));
    do {
        size_t size = WISPI_MIN(source->bytes.size - at, WISP_MAX_TEXT);
        wispi_value piece[] = {wispi_uint(at), wispi_text(source->bytes.bytes + at, size)};
        store_name(writer, WISPI_SOURCE_TEXT, 1, piece, WISPI_COUNT(piece));
        at += size;
    } while (at < source->bytes.size);
}

static wispi_file_header header_for(const snapshot_request *request, bool is_whole)
{
    const wispi_source *source = request->trace->sources.items;
    wispi_file_header header = wispi_header_of_copy(request->trace, !is_whole);
    if (request->cuts_chunks && request->range.to < request->trace->end)
        header.taken_ns = source->zero_ns + (uint64_t)request->range.to;
    return header;
}

static uint64_t copy_into(const snapshot_request *request, const whole_file *output)
{
    FILE *file = output->stream;
    const wispi_trace *trace = request->trace;
    bool is_whole = !request->range.from && request->range.to >= WISPI_END_OF_TIME;
    wispi_file_header header = header_for(request, is_whole);
    copying copy = {file, request->compresses, sizeof header, {0}};
    metadata_writer writer = {.put = put_chunk,
                              .context = &copy,
                              .sequence = next_own_sequence(trace),
                              .pair = header.start};
    wispi_array buffer = {0};
    fwrite(&header, sizeof header, 1, file);
    EACH (wispi_chunk, chunk, trace->chunks) {
        if (ferror(file) || !is_chunk_in_range(trace, chunk, request->range) ||
            !wispi_copy_of_chunk(trace, chunk, &buffer))
            continue;
        if (request->cuts_chunks && !is_whole)
            cut_chunk(trace, chunk, request->range, &buffer);
        put_chunk(&copy, buffer.items);
    }
    store_symbols(&writer, trace, request->named);
    EACH (source_text, source, request->sources)
        store_source(&writer, trace, source);
    flush_names(&writer);
    /* With its size, a reader can tell if it is cut short. A pipe has to do without. */
    header.written = copy.size;
    if (output->draft && !ferror(file) && !fseek(file, 0, SEEK_SET))
        fwrite(&header, sizeof header, 1, file);
    wispi_array_free(&copy.packed);
    wispi_array_free(&buffer);
    return copy.size;
}

uint64_t write_snapshot(const snapshot_request *request, const char *path)
{
    whole_file file = {.path = path, .privacy = privacy_of(request->trace), .keeps_old = true};
    whole_file_open(&file);
    uint64_t size = copy_into(request, &file);
    insist_on_sizes(request->trace);
    whole_file_close(&file);
    return size;
}

int try_snapshot(const snapshot_request *request, const char *path)
{
    char old[WISPI_MAX_PATH];
    whole_file file = {.path = path, .privacy = privacy_of(request->trace)};
    if (wispi_old_name(path, 0, old)) /* An earlier run's has already moved there. */
        wispi_add_privacy_at(&file.privacy, old);
    int error = try_to_open_whole(&file);
    if (error)
        return error;
    copy_into(request, &file);
    return try_to_close_whole(&file);
}
