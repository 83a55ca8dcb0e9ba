/* Writes an imported timeline's threads and names. */
#ifndef IMPORT_CHUNKS_H
#define IMPORT_CHUNKS_H

#include "import/importer.h"
#include "import/output.h"

typedef struct stacked_span {
    int64_t start, end;
    uint64_t end_order;
    uint32_t site;
} stacked_span;

typedef struct chunk_stream {
    output_stream out;
    wispi_array stack; /* stacked_span */
} chunk_stream;

typedef struct chunk_writer {
    importer *import;
    trace_output out;
    uint32_t streams;
    wispi_array process_numbers; /* uint32_t, by imported process. */
    wispi_array names;           /* output_stream, by process number. */
    wispi_array named_in;        /* uint32_t, by site: the last process that used it, plus one. */
    wispi_map named;             /* By process and site, for all but that one. */
} chunk_writer;

void begin_chunks(chunk_writer *writer, importer *import, scratch_file *file);
void finish_chunks(chunk_writer *writer);

/* Lane 0 is the thread itself. */
void open_stream(chunk_writer *writer, chunk_stream *stream, uint32_t thread, size_t lane);
void close_stream(chunk_writer *writer, chunk_stream *stream);

/* Times must not fall. */
void write_begin(chunk_writer *writer, chunk_stream *stream, const stacked_span *span);
void write_end(chunk_writer *writer, chunk_stream *stream);
void write_event(chunk_writer *writer, chunk_stream *stream, uint32_t kind, int64_t time,
                 uint32_t site, const wispi_value *values, uint32_t count);

static inline const stacked_span *top_span(const chunk_stream *stream)
{
    return stream->stack.count ? WISPI_AT(stacked_span, stream->stack, stream->stack.count - 1)
                               : NULL;
}

#endif
