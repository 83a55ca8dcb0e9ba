#include "export/gzip.h"

#include "base/memory.h"
#include "base/message.h"

#if HAVE_ZLIB

#define ZLIB_CONST
#include <stdlib.h>
#include <zlib.h>

/* Traces repeat themselves so much that higher levels cost far more time than they save bytes. */
enum { LEVEL = 2, GZIP_WINDOW = 15 + 16, MEMORY_LEVEL = 8, LARGEST_STEP = 1 << 30 };

struct gzip_writer {
    z_stream stream;
    FILE *file;
    unsigned char bytes[64 * 1024];
};

bool can_gzip(void)
{
    return true;
}

gzip_writer *gzip_open(FILE *file)
{
    gzip_writer *writer = allocate(1, sizeof *writer);
    writer->file = file;
    if (deflateInit2(&writer->stream, LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        fail("out of memory");
    return writer;
}

static void drain(gzip_writer *writer, int flush)
{
    do {
        writer->stream.next_out = writer->bytes;
        writer->stream.avail_out = sizeof writer->bytes;
        deflate(&writer->stream, flush);
        fwrite(writer->bytes, 1, sizeof writer->bytes - writer->stream.avail_out, writer->file);
    } while (!writer->stream.avail_out);
}

bool gzip_write(gzip_writer *writer, const void *bytes, size_t size)
{
    writer->stream.next_in = bytes;
    while (size) {
        writer->stream.avail_in = (uInt)WISPI_MIN(size, (size_t)LARGEST_STEP);
        size -= writer->stream.avail_in;
        drain(writer, Z_NO_FLUSH);
    }
    return !ferror(writer->file);
}

void gzip_close(gzip_writer *writer)
{
    drain(writer, Z_FINISH);
    deflateEnd(&writer->stream);
    free(writer);
}

bool deflate_block(const wispi_array *bytes, wispi_array *out)
{
    uLongf size = compressBound((uLong)bytes->count);
    wispi_reserve(out, size);
    if (compress2(out->items, &size, bytes->items, (uLong)bytes->count, LEVEL) != Z_OK)
        fail("out of memory");
    out->count = size;
    return true;
}

#else

bool can_gzip(void)
{
    return false;
}

gzip_writer *gzip_open(FILE *file)
{
    (void)file;
    fail("this wisp was built without zlib, which a .gz file needs");
}

bool gzip_write(gzip_writer *writer, const void *bytes, size_t size)
{
    (void)writer, (void)bytes, (void)size;
    return false;
}

void gzip_close(gzip_writer *writer)
{
    (void)writer;
}

bool deflate_block(const wispi_array *bytes, wispi_array *out)
{
    (void)bytes, (void)out;
    return false;
}

#endif
