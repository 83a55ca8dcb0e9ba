#include "capture/snapshot.h"

#include "base/memory.h"
#include "base/system.h"
#include "base/whole_file.h"
#include "capture/epilogue.h"
#include "decode/pack.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct packing {
    const wispi_trace *trace;
    wispi_range range;
    FILE *file;
} packing;

static bool write_bytes(void *context, const char *bytes, size_t size)
{
    return fwrite(bytes, 1, size, ((packing *)context)->file) == size;
}

/* A chunk lasts until its thread's next, or for good. A nested one cannot be read alone. */
static bool is_in_range(void *context, const wispi_chunk *chunk)
{
    const packing *pack = context;
    const wispi_chunk *end = wispi_chunk_at(pack->trace, pack->trace->chunks.count),
                      *next = chunk + 1;
    while (next < end && next->nested && next - chunk < 64)
        next++;
    bool has_next = next < end && next->process == chunk->process && next->stream == chunk->stream;
    return chunk->holds_timed ||
           (chunk->time <= pack->range.to && (!has_next || next->time >= pack->range.from));
}

/* The chunks of `wisp record` come first, and its process has no id. */
static uint64_t next_own_sequence(const wispi_trace *trace)
{
    uint64_t sequence = 0;
    EACH (wispi_chunk, chunk, trace->chunks)
        if (!chunk->process && !chunk->stream && wispi_process_at(trace, 0)->is_tool)
            sequence = chunk->sequence + 1;
    return sequence;
}

static void pack_into(const wispi_trace *trace, const wispi_array *named, wispi_range range,
                      FILE *file)
{
    packing pack = {trace, range, file};
    epilogue writer = {.file = pack.file,
                       .sequence = next_own_sequence(trace),
                       .pair = WISPI_AT(wispi_source, trace->sources, 0)->header.start};
    bool is_whole = !range.from && range.to >= WISPI_END_OF_TIME;
    wispi_pack(trace, write_bytes, is_whole ? NULL : is_in_range, &pack);
    store_symbols(&writer, trace, named);
}

void write_snapshot(const wispi_trace *trace, const wispi_array *named, wispi_range range,
                    const char *path)
{
    FILE *file = whole_file_open(path);
    pack_into(trace, named, range, file);
    whole_file_close(file, path);
}

int try_snapshot(const wispi_trace *trace, const wispi_array *named, wispi_range range,
                 const char *path)
{
    char *partial = format_text("%s.part%ld", path, (long)getpid());
    FILE *file = create_new_file(partial);
    int error = file ? 0 : errno;
    if (file) {
        pack_into(trace, named, range, file);
        error = ferror(file) ? errno : 0;
        if (fclose(file) || (!error && !replace_file(partial, path)))
            error = errno;
        if (error)
            unlink(partial);
    }
    free(partial);
    return error;
}
