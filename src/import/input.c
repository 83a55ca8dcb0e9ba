#include "import/input.h"

#include "base/progress.h"
#include "base/system.h"
#include "import/unpacker.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { BLOCK_SIZE = 1 << 16 };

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
    unsigned char magic[4] = {0};
    *input = (input_file){.request = request};
    read_plain(input, magic, sizeof magic);
    input->packing = !memcmp(magic, "\x1f\x8b", 2)           ? BY_GZIP
                     : !memcmp(magic, "\x28\xb5\x2f\xfd", 4) ? BY_ZSTD
                                                             : NOT_COMPRESSED;
    input->offset = 0;
    input->unpacker = input->packing ? open_unpacker(input->packing) : NULL;
    if (input->packing && !input->unpacker && !request->may_be_other)
        refuse_input(input, "this wisp was built without %s, so it cannot read a %s file",
                     input->packing == BY_GZIP ? "zlib" : "zstd",
                     input->packing == BY_GZIP ? "gzipped" : "compressed");
}

void close_input(input_file *input)
{
    close_unpacker(input->unpacker);
    wispi_array_free(&input->ahead);
}

void rewind_input(input_file *input)
{
    close_input(input);
    open_input(input, input->request);
}

size_t read_input(input_file *input, unsigned char *bytes, size_t size)
{
    unpacker *from = input->unpacker;
    size_t done = 0;
    if (!input->packing)
        return read_plain(input, bytes, size);
    while (from && done < size && !from->fault) {
        if (!size_of_bytes(from->rest))
            from->rest = (wispi_bytes){
                from->bytes, from->bytes + read_plain(input, from->bytes, sizeof from->bytes)};
        bool is_at_end = !size_of_bytes(from->rest);
        if (from->is_between_members && (is_at_end || !*from->rest.at))
            break; /* Zeros after the last member are padding. */
        size_t given = unpack_some(from, bytes + done, size - done);
        done += given;
        input->fault = from->fault;
        if (is_at_end && !given) {
            input->is_cut = !from->is_between_members;
            break;
        }
    }
    return done;
}

wispi_bytes peek_input(input_file *input, size_t size)
{
    wispi_array *ahead = &input->ahead;
    if (WISPI_UNLIKELY(ahead->count - input->taken < size)) {
        ahead->count -= input->taken;
        if (input->taken)
            memmove(ahead->items, (char *)ahead->items + input->taken, ahead->count);
        input->taken = 0;
        /* It grows only as bytes really come, and keeps room to end a last line. */
        for (size_t got = 1; got && ahead->count < size && !should_stop(input->request->status);
             ahead->count += got)
            got = read_input(input, room_in(ahead, BLOCK_SIZE + 1), BLOCK_SIZE);
    }
    return bytes_in(ahead, input->taken, ahead->count - input->taken);
}

void skip_input(input_file *input, size_t size)
{
    input->taken += size;
    input->position += size;
}

static size_t size_of_line(wispi_bytes bytes)
{
    const unsigned char *at = bytes.at;
    while (at != bytes.end && *at != '\n' && *at != '\r')
        at++;
    return size_of_bytes((wispi_bytes){bytes.at, at});
}

char *next_line(input_file *input)
{
    wispi_bytes bytes = peek_input(input, 3);
    if (!input->position && size_of_bytes(bytes) >= 3 && !memcmp(bytes.at, "\xef\xbb\xbf", 3))
        skip_input(input, 3);
    size_t size = 0, seen = 0;
    for (size_t wanted = 2; size <= LONGEST_LINE; wanted = 2 * seen + 2) {
        bytes = peek_input(input, wanted);
        seen = size_of_bytes(bytes);
        size = size_of_line(bytes);
        if (size + 1 < seen || seen < wanted)
            break;
    }
    if (!seen || should_stop(input->request->status))
        return NULL;
    input->line++;
    char *line = (char *)input->ahead.items + input->taken;
    if (size > LONGEST_LINE || memchr(line, 0, size)) {
        refuse_line(input, size > LONGEST_LINE ? "it is longer than the limit of 16 MiB"
                                               : "it has a zero byte, so it is not text");
        return NULL;
    }
    skip_input(input, size + (size < seen) + (size + 1 < seen && !memcmp(line + size, "\r\n", 2)));
    while (size && isspace((unsigned char)line[size - 1]))
        size--;
    line[size] = '\0';
    return line;
}

bool check_unpacking(const input_file *input)
{
    const char *name = input->packing == BY_GZIP ? "gzip" : "zstd";
    if (!input->fault && !input->is_cut)
        return true;
    return set_error(input->request->status, "%s: the %s data is %s%s", input->request->path, name,
                     input->fault ? "damaged: " : "cut short", input->fault ? input->fault : "");
}

__attribute__((format(printf, 3, 0))) static bool
refuse_at(const input_file *input, const char *place, const char *format, va_list values)
{
    char cause[LONGEST_MESSAGE];
    vsnprintf(cause, sizeof cause, format, values);
    return check_unpacking(input) &&
           set_error(input->request->status, "%s: %s%s", input->request->path, place, cause);
}

bool refuse_line(const input_file *input, const char *format, ...)
{
    char place[64];
    va_list values;
    snprintf(place, sizeof place, "line %" PRIu64 ": ", input->line);
    va_start(values, format);
    refuse_at(input, place, format, values);
    va_end(values);
    return false;
}

bool refuse_input(const input_file *input, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    refuse_at(input, "", format, values);
    va_end(values);
    return false;
}
