#include "format/text.h"

WISPI_INTERNAL wispi_builder wispi_build(char *bytes, size_t capacity)
{
    wispi_builder builder;
    builder.bytes = bytes;
    builder.size = 0;
    builder.capacity = capacity;
    builder.overflowed = false;
    bytes[0] = 0;
    return builder;
}

WISPI_INTERNAL void wispi_add_bytes(wispi_builder *builder, const char *bytes, size_t size)
{
    size_t room = builder->capacity - 1 - builder->size;
    if (size > room) {
        size = room;
        builder->overflowed = true;
    }
    if (size)
        memcpy(builder->bytes + builder->size, bytes, size);
    builder->size += size;
    builder->bytes[builder->size] = 0;
}

WISPI_INTERNAL void wispi_add(wispi_builder *builder, const char *text)
{
    wispi_add_bytes(builder, text, strlen(text));
}

WISPI_INTERNAL void wispi_add_number(wispi_builder *builder, uint64_t number)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + number % 10);
    while (number /= 10);
    wispi_add_bytes(builder, digits + at, sizeof digits - at);
}

WISPI_PRIVATE bool wispi_is_character(uint32_t code_point)
{
    return code_point < 0xd800 || (code_point > 0xdfff && code_point <= 0x10ffff);
}

WISPI_INTERNAL void wispi_add_character(wispi_builder *builder, uint32_t code_point)
{
    static const unsigned char lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    char bytes[4];
    size_t size, i;
    if (!wispi_is_character(code_point))
        code_point = 0xfffd;
    size = 1u + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    for (i = size - 1; i; i--, code_point >>= 6)
        bytes[i] = (char)(0x80 | (code_point & 0x3f));
    bytes[0] = (char)(lead[size] | code_point);
    wispi_add_bytes(builder, bytes, size);
}

WISPI_INTERNAL void wispi_mark_cut(wispi_builder *builder)
{
    size_t size = WISPI_MIN(builder->size, builder->capacity - sizeof WISPI_ELLIPSIS), lead = size;
    while (lead && size - lead < 3 && (builder->bytes[lead - 1] & 0xc0) == 0x80)
        lead--;
    if (lead && (builder->bytes[lead - 1] & 0xc0) == 0xc0) {
        wispi_string last = wispi_string_of(builder->bytes + lead - 1, size - lead + 1);
        if (wispi_take_character(&last) == WISPI_INVALID_UTF8)
            size = lead - 1;
    }
    builder->size = size;
    wispi_add(builder, WISPI_ELLIPSIS);
}

WISPI_INTERNAL uint32_t wispi_take_character(wispi_string *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text->bytes;
    uint32_t code_point = bytes[0];
    size_t size = 1, i;
    if (code_point >= 0x80) {
        bool valid = code_point >= 0xc0 && code_point < 0xf8;
        size = 2u + (code_point >= 0xe0) + (code_point >= 0xf0);
        code_point &= 0x7fu >> size;
        for (i = 1; valid && i < size; i++) {
            valid = i < text->size && (bytes[i] & 0xc0) == 0x80;
            code_point = code_point << 6 | (valid ? bytes[i] & 0x3fu : 0);
        }
        if (!valid || code_point < smallest[size] || !wispi_is_character(code_point)) {
            code_point = WISPI_INVALID_UTF8;
            size = 1;
        }
    }
    text->bytes += size;
    text->size -= size;
    return code_point;
}

WISPI_INTERNAL wispi_string wispi_file_name(wispi_string path)
{
    size_t start = path.size;
    while (start && path.bytes[start - 1] != '/' && path.bytes[start - 1] != '\\')
        start--;
    return wispi_string_of(path.bytes + start, path.size - start);
}
