/* Bounded text, built without allocation. */
#ifndef WISPI_TEXT_H
#define WISPI_TEXT_H

#include "format/linkage.h"

#define WISPI_ELLIPSIS "\xe2\x80\xa6"
#define WISPI_INVALID_UTF8 0xffffffffu

/* Not terminated, and may hold any bytes. */
typedef struct wispi_string {
    const char *bytes;
    size_t size;
} wispi_string;

/* Always terminated. What does not fit is dropped, and `overflowed` says so. */
typedef struct wispi_builder {
    char *bytes;
    size_t size, capacity;
    bool overflowed;
} wispi_builder;

WISPI_INLINE wispi_string wispi_string_of(const char *bytes, size_t size)
{
    wispi_string string;
    string.bytes = bytes;
    string.size = size;
    return string;
}

WISPI_INLINE wispi_string wispi_c_string(const char *text)
{
    return wispi_string_of(text, strlen(text));
}

WISPI_INLINE bool wispi_same(wispi_string a, wispi_string b)
{
    return a.size == b.size && (!a.size || !WISPI_MEMCMP(a.bytes, b.bytes, a.size));
}

WISPI_INLINE wispi_string wispi_built(const wispi_builder *builder)
{
    return wispi_string_of(builder->bytes, builder->size);
}

/* A path without its folders. */
WISPI_INTERNAL wispi_string wispi_file_name(wispi_string path);

WISPI_INTERNAL wispi_builder wispi_build(char *bytes, size_t capacity);
WISPI_INTERNAL void wispi_add_bytes(wispi_builder *builder, const char *bytes, size_t size);
WISPI_INTERNAL void wispi_add(wispi_builder *builder, const char *text);
WISPI_INTERNAL void wispi_add_number(wispi_builder *builder, uint64_t number);
WISPI_INTERNAL void wispi_add_character(wispi_builder *builder, uint32_t code_point);

/* Drops a last character that was cut in two, and adds an ellipsis, making room if need be. */
WISPI_INTERNAL void wispi_mark_cut(wispi_builder *builder);

/* Takes one character off a string that is not empty. A byte that begins no valid character is
 * taken alone, and gives WISPI_INVALID_UTF8. */
WISPI_INTERNAL uint32_t wispi_take_character(wispi_string *text);

#endif
