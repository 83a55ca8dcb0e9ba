#include "import/unpacker.h"

#include "base/memory.h"

#include <stdlib.h>
#if HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>
#endif
#if HAVE_ZSTD
#include <zstd.h>
#endif

static void *new_stream(compression packing)
{
#if HAVE_ZLIB
    enum { either_header = 32 };
    if (packing == BY_GZIP) {
        z_stream *stream = allocate(1, sizeof *stream);
        return checked_memory(inflateInit2(stream, MAX_WBITS + either_header) ? NULL : stream);
    }
#endif
#if HAVE_ZSTD
    if (packing == BY_ZSTD)
        return checked_memory(ZSTD_createDStream());
#endif
    (void)packing;
    return NULL;
}

unpacker *open_unpacker(compression packing)
{
    void *stream = new_stream(packing);
    unpacker *from = stream ? allocate(1, sizeof *from) : NULL;
    if (from) {
        from->packing = packing;
        from->stream = stream;
    }
    return from;
}

size_t unpack_some(unpacker *from, unsigned char *bytes, size_t size)
{
    size_t given = 0;
#if HAVE_ZLIB
    if (from->packing == BY_GZIP) {
        z_stream *stream = from->stream;
        stream->next_in = from->rest.at;
        stream->avail_in = (uInt)size_of_bytes(from->rest);
        stream->next_out = bytes;
        stream->avail_out = (uInt)size;
        int status = inflate(stream, Z_NO_FLUSH);
        from->rest.at = stream->next_in;
        given = size - stream->avail_out;
        from->is_between_members = status == Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(stream);
        else if (status != Z_OK && status != Z_BUF_ERROR)
            from->fault = stream->msg ? stream->msg : zError(status);
    }
#endif
#if HAVE_ZSTD
    if (from->packing == BY_ZSTD) {
        ZSTD_inBuffer in = {from->rest.at, size_of_bytes(from->rest), 0};
        ZSTD_outBuffer out = {bytes, size, 0};
        size_t status = ZSTD_decompressStream(from->stream, &out, &in);
        from->rest.at = in.pos ? from->rest.at + in.pos : from->rest.at;
        given = out.pos;
        from->is_between_members = !status;
        from->fault = ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
    }
#endif
    (void)from, (void)bytes, (void)size;
    return given;
}

void close_unpacker(unpacker *from)
{
#if HAVE_ZLIB
    if (from && from->packing == BY_GZIP) {
        inflateEnd(from->stream);
        free(from->stream);
    }
#endif
#if HAVE_ZSTD
    if (from && from->packing == BY_ZSTD)
        ZSTD_freeDStream(from->stream);
#endif
    free(from);
}

bool unpack_block(compression packing, wispi_bytes block, size_t limit, wispi_array *out)
{
    enum { step = 1 << 16 };
    unpacker *from = open_unpacker(packing);
    if (!from)
        return false;
    from->rest = block;
    for (size_t given = 1; !from->fault && out->count <= limit &&
                           (size_of_bytes(from->rest) || (given && !from->is_between_members));
         out->count += given)
        given = unpack_some(from, room_in(out, step), step);
    bool is_whole = !from->fault && from->is_between_members && out->count <= limit;
    close_unpacker(from);
    return is_whole;
}
