/* The bytes of a CTF 1.8 trace: its metadata, and streams of events in packets. */
#ifndef EXPORT_CTF_STREAM_H
#define EXPORT_CTF_STREAM_H

#include "reader/index/trace.h"

#include <stdio.h>

/* ctf_stream.c lists their fields. */
typedef enum {
    CTF_DUMP_START,
    CTF_BIN_INFO,
    CTF_DUMP_END,
    CTF_FUNC_ENTRY,
    CTF_FUNC_EXIT,
    CTF_MALLOC,
    CTF_FREE,
    CTF_CALLOC,
    CTF_REALLOC,
    CTF_MEMALIGN,
    CTF_POSIX_MEMALIGN,
    CTF_SPAN_BEGIN,
    CTF_SPAN_END,
    CTF_MARK,
    CTF_NOTE,
    CTF_ARG,
    CTF_COUNTER,
    CTF_FLOAT_COUNTER,
    CTF_FRAME_BEGIN,
    CTF_FRAME_END,
    CTF_POOL_ALLOC,
    CTF_POOL_FREE
} ctf_kind;

/* What every event begins with. */
typedef struct ctf_context {
    int64_t time;
    uint32_t pid, tid;
    uint64_t ip;
    wispi_string thread;
} ctf_context;

/* Zero it, and set the file. */
typedef struct ctf_stream {
    FILE *file;
    wispi_array packet; /* Bytes. */
    int64_t first_time, last_time;
    bool has_failed;
} ctf_stream;

void write_ctf_metadata(FILE *file, const wispi_trace *trace);

/* Its fields follow, in order. A time that would run back is moved up. */
void begin_ctf_event(ctf_stream *stream, ctf_kind kind, ctf_context context);
void put_ctf_number(ctf_stream *stream, uint64_t bits, size_t size);
void put_ctf_string(ctf_stream *stream, wispi_string text);
void end_ctf_stream(ctf_stream *stream);

#endif
