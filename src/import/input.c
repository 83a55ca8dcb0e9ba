#include "import/input.h"

#include "base/memory.h"
#include "base/progress.h"
#include "base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static size_t read_plain(input_file *input, unsigned char *bytes, size_t size)
{
    int64_t got = read_at(input->request->handle, input->offset, bytes, size);
    if (got < 0) {
        set_error(input->request->status, "%s: cannot read byte %" PRIu64 ": %s",
                  input->request->path, input->offset, strerror(errno));
        return 0;
    }
    input->offset += (uint64_t)got;
    progress_add((uint64_t)got);
    return (size_t)got;
}

void open_input(input_file *input, const import_request *request)
{
    unsigned char magic[2];
    *input = (input_file){.request = request};
    input->is_gzipped = read_plain(input, magic, 2) == 2 && magic[0] == 0x1f && magic[1] == 0x8b;
    input->offset = 0;
}

#if HAVE_ZLIB
#include <zlib.h>

struct inflater {
    z_stream stream;
    bool is_between_members;
    unsigned char bytes[1 << 16];
};

static size_t read_gzipped(input_file *input, unsigned char *bytes, size_t size)
{
    enum { gzip_header = 16 };
    if (!input->inflater) {
        input->inflater = allocate(1, sizeof *input->inflater);
        if (inflateInit2(&input->inflater->stream, MAX_WBITS + gzip_header) != Z_OK)
            set_error(input->request->status, "out of memory");
    }
    struct inflater *inflater = input->inflater;
    z_stream *stream = &inflater->stream;
    stream->next_out = bytes;
    stream->avail_out = (uInt)size;
    while (stream->avail_out && !input->fault) {
        if (!stream->avail_in) {
            stream->next_in = inflater->bytes;
            stream->avail_in = (uInt)read_plain(input, inflater->bytes, sizeof inflater->bytes);
        }
        if (inflater->is_between_members && (!stream->avail_in || !*stream->next_in))
            break; /* Zeros after the last member are padding. */
        int status = inflate(stream, Z_NO_FLUSH);
        inflater->is_between_members = status == Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(stream);
        else if (status == Z_BUF_ERROR)
            break;
        else if (status != Z_OK)
            input->fault = stream->msg ? stream->msg : zError(status);
    }
    return size - stream->avail_out;
}

void close_input(input_file *input)
{
    if (input->inflater)
        inflateEnd(&input->inflater->stream);
    free(input->inflater);
}

#else

static size_t read_gzipped(input_file *input, unsigned char *bytes, size_t size)
{
    if (!input->request->may_be_other)
        set_error(input->request->status,
                  "%s: this wisp was built without zlib, so it cannot read a gzipped file",
                  input->request->path);
    memset(bytes, 0, size);
    return 0;
}

void close_input(input_file *input)
{
    (void)input;
}

#endif

size_t read_input(input_file *input, unsigned char *bytes, size_t size)
{
    return input->is_gzipped ? read_gzipped(input, bytes, size) : read_plain(input, bytes, size);
}
