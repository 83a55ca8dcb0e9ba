/* Writes chunks and a header in Wisp's format. A tick is a nanosecond of the file's own time. */
#ifndef IMPORT_OUTPUT_H
#define IMPORT_OUTPUT_H

#include "import/bytes.h"
#include "import/import.h"

enum { CHUNK_SIZE = 1 << 16 };

typedef struct output_stream {
    uint32_t process, number;
    wispi_array bytes; /* The chunk so far, with room for its header. */
    int64_t start, time;
    uint64_t sequence, events_before;
    uint32_t events, holds;
} output_stream;

typedef struct trace_output {
    scratch_file *file;
    uint64_t base;
    uint32_t serial;
    char host[sizeof((wispi_file_header *)0)->host];
    wispi_array pending; /* Whole chunks that are yet to be written. */
} trace_output;

trace_output begin_output(scratch_file *file);
/* The streams must have been closed. `wall_ns` is at `start`, or zero. */
void finish_output(trace_output *out, int64_t start, uint64_t wall_ns, uint64_t lost);

static inline bool needs_chunk(const output_stream *stream)
{
    return !stream->bytes.count || stream->bytes.count >= CHUNK_SIZE;
}

void start_chunk(trace_output *out, output_stream *stream, int64_t time);
void close_output_stream(trace_output *out, output_stream *stream);
void put_long(output_stream *stream, uint32_t kind, uint64_t delta, uint32_t site,
              const wispi_value *values, uint32_t count);

/* These write to a stream of names, whose `time` is one at which the trace has begun. */
void put_name(trace_output *out, output_stream *names, uint32_t kind, uint32_t site,
              const wispi_value *values, uint32_t count);
void put_info(trace_output *out, output_stream *names, const char *key, wispi_string text);
void put_skipped(trace_output *out, output_stream *names, const uint64_t *skipped);

#endif
