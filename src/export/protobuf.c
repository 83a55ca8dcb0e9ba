#include "export/protobuf.h"

#include "base/memory.h"

/* One byte was left for the size, so the contents move up to make room for the rest. */
void pb_close_long(protobuf *out, size_t start)
{
    unsigned char prefix[PB_LONGEST_VARINT];
    size_t size = out->count - start;
    pb_item(out, size);
    size_t prefix_size = out->count - start - size;
    unsigned char *contents = (unsigned char *)out->items + start;
    memcpy(prefix, contents + size, prefix_size);
    memmove(contents - 1 + prefix_size, contents, size);
    memcpy(contents - 1, prefix, prefix_size);
    out->count--;
}

void pb_fixed64(protobuf *out, unsigned field, uint64_t number)
{
    unsigned char bytes[8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(number >> 8 * i);
    pb_item(out, field << 3 | PB_FIXED64);
    append_items(out, 1, bytes, sizeof bytes);
}

void pb_double(protobuf *out, unsigned field, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    pb_fixed64(out, field, bits);
}

void pb_bytes(protobuf *out, unsigned field, const void *bytes, size_t size)
{
    pb_item(out, field << 3 | PB_SIZED);
    pb_item(out, size);
    append_items(out, 1, bytes, size);
}

void add_as_utf8(wispi_array *out, wispi_string text)
{
    const char *valid = text.bytes;
    while (text.size) {
        const char *at = text.bytes;
        if (wispi_take_character(&text) == WISPI_INVALID_UTF8) {
            append_items(out, 1, valid, (size_t)(at - valid));
            append_items(out, 1, "\xef\xbf\xbd", 3);
            valid = text.bytes;
        }
    }
    append_items(out, 1, valid, (size_t)(text.bytes - valid));
}

void pb_string(protobuf *out, unsigned field, wispi_string text)
{
    size_t start = pb_open(out, field);
    add_as_utf8(out, text);
    pb_close(out, start);
}

void pb_packed(protobuf *out, unsigned field, const uint64_t *numbers, size_t count)
{
    size_t start = pb_open(out, field);
    for (size_t i = 0; i < count; i++)
        pb_item(out, numbers[i]);
    pb_close(out, start);
}
